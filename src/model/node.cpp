#include "model/node.h"

#include "base/text.h"

namespace muster {

std::optional<Reading> parse_reading(std::string_view text) {
  std::vector<std::int64_t> all;
  for (const auto word : split(trim(text), ",")) {
    if (const auto number = parse_integer(word); number && *number >= 0) all.push_back(*number);
  }
  return all.size() == 6 ? std::optional<Reading>({all[0], all[1], all[2], all[3], all[4], all[5]})
                         : std::nullopt;
}

}  // namespace muster
