#include "model/file_values.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace muster::file_values {
namespace {

constexpr std::size_t script_limit = 64U << 10;

template <class Quantity, class Parser, class Formatter>
Quantity within(Value value, Parser parse, Formatter format, Quantity least, Quantity most) {
  const Quantity quantity = value.as(parse);
  if (quantity < least || quantity > most) {
    throw value.error(fmt::format("{} must be from {} to {}", value.key(), format(least), format(most)));
  }
  return quantity;
}

}  // namespace

std::string checked_word(const std::string& text, std::string_view what, std::string_view others,
                         std::size_t longest, std::string_view example) {
  const auto plain = [](unsigned char c) { return c < 0x80 && std::isalnum(c) != 0; };
  const auto allowed = [&](char c) { return plain(c) || others.contains(c); };
  if (text.empty() || text.size() > longest || !plain(text[0]) || !std::ranges::all_of(text, allowed)) {
    throw input_error(fmt::format("{} cannot be {}", in_quotes(text), what),
                      fmt::format("Use up to {} letters, digits and {} as in {}", longest,
                                  fmt::join(others, " "), example));
  }
  return text;
}

std::string word(Value value, std::string_view what, std::string_view others, std::size_t longest,
                 std::string_view example) {
  return value.as(
      [&](const std::string& text) { return checked_word(text, what, others, longest, example); });
}

std::size_t choice(Value value, const Strings& choices) {
  const auto found = std::ranges::find(choices, lower(value.text()));
  if (found == choices.end()) {
    throw value.error(fmt::format("{} cannot be {}", value.key(), in_quotes(value.text())),
                      suggest(value.text(), choices));
  }
  return found - choices.begin();
}

Duration duration(Value value, Duration least, Duration most) {
  return within(value, parse_duration, format_duration, least, most);
}

Bytes size(Value value, Bytes least, Bytes most) {
  return within(value, parse_bytes, format_bytes, least, most);
}

Strings list(Value value, const std::function<std::string(Value)>& read, std::size_t at_most) {
  const auto items = value.items();
  if (items.size() > at_most)
    throw value.error(fmt::format("{} takes at most {} items", value.key(), at_most));
  Strings all;
  std::ranges::transform(items, std::back_inserter(all), read);
  return all;
}

std::string script(Value value) {
  std::string text;
  for (const auto& item : value.items()) text += replaced(item.text(), "\r\n", "\n") + "\n";
  if (text.size() > script_limit || text.contains('\0')) {
    throw value.error(fmt::format("{} must be text of at most {}", value.key(), format_bytes(script_limit)),
                      "Keep a longer script in /shared, and call it from here.");
  }
  return text;
}

}  // namespace muster::file_values
