#include "model/job_request.h"

namespace muster {
namespace {

/// Beyond ASCII, so that splitting, trimming and changing case leave a blank whole.
constexpr int first_blank = 0x80;

}  // namespace

Pattern blank(Blank which) { return {'\0', static_cast<char>(first_blank + static_cast<int>(which))}; }

std::string fill(const Pattern& pattern, const std::function<std::string(std::string_view)>& text,
                 const std::function<std::string(Blank)>& value) {
  std::string result;
  std::string_view rest = pattern;
  while (!rest.empty()) {
    const auto plain = rest.substr(0, rest.find('\0'));
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): only `blank` writes a NUL
    result += plain.empty() ? value(static_cast<Blank>(static_cast<unsigned char>(rest.at(1)) - first_blank))
                            : text(plain);
    rest.remove_prefix(plain.empty() ? 2 : plain.size());
  }
  return result;
}

std::string shown(const Pattern& pattern) {
  return fill(pattern, printable, [](Blank which) { return "<" + name_of(which) + ">"; });
}

}  // namespace muster
