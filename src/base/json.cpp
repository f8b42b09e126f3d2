#include "base/json.h"

namespace muster {

Json parse_untrusted(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (!quoted && (letter == ']' || letter == '}')) --depth;
    if (!quoted && (letter == '[' || letter == '{') && ++depth > 64)
      throw input_error("the JSON is nested more than 64 deep");
  }
  return Json::parse(text);
}

}  // namespace muster
