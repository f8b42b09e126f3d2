#include "base/addresses.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/text.h"

namespace muster {

std::string checked_range(const std::string& range) {
  const auto parts = split(range, "/");
  const int family = range.contains(':') ? AF_INET6 : AF_INET;
  const int width = family == AF_INET6 ? 128 : 32;
  const auto bits = parts.size() == 2 ? parse_integer(parts[1]).value_or(-1) : width;
  std::array<unsigned char, 16> address{};
  if (::inet_pton(family, std::string(parts[0]).c_str(), address.data()) != 1 || parts.size() > 2 ||
      bits < 0 || bits > width) {
    throw input_error(fmt::format("{} is not an address or a range", in_quotes(range)),
                      "Write it like 192.0.2.7 or 192.0.2.0/24.");
  }
  for (auto bit = bits; bit < width; ++bit) address.at(bit / 8) &= ~(0x80U >> (bit % 8));
  std::array<char, INET6_ADDRSTRLEN> text{};
  return fmt::format("{}/{}", ::inet_ntop(family, address.data(), text.data(), text.size()), bits);
}

bool overlap(const std::string& range, const std::string& other) {
  const auto a = checked_range(range), b = checked_range(other);
  const auto bits = std::min(parse_integer(split(a, "/")[1]), parse_integer(split(b, "/")[1])).value_or(0);
  const auto widened = [&](const std::string& each) {
    return checked_range(fmt::format("{}/{}", split(each, "/")[0], bits));
  };
  return widened(a) == widened(b);
}

}  // namespace muster
