#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/error.h"

namespace muster {
namespace {

/// Edits that turn one word into the other, a swap of neighbours counting as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

constexpr std::size_t longest_quote = 60;

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (auto& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  for (auto at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    pieces.push_back(text.substr(0, at));
    text.remove_prefix(at + separator.size());
  }
  pieces.push_back(text);
  return pieces;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  return fmt::format("{}", fmt::join(split(text, from), to));
}

std::vector<std::string_view> lines(std::string_view text) {
  auto pieces = split(text, "\n");
  std::erase(pieces, "");
  return pieces;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, ' ');
  return result;
}

std::string in_quotes(std::string_view text) {
  return fmt::format("'{}{}'", printable(text.substr(0, longest_quote)),
                     text.size() > longest_quote ? "..." : "");
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(const Strings& items, std::size_t at_most) {
  const auto shown = std::min(items.size(), at_most);
  const auto text = fmt::format("{}", fmt::join(items.data(), items.data() + shown, ", "));
  return shown == items.size() ? text : fmt::format("{} and {} more", text, items.size() - shown);
}

std::string suggest(std::string_view word, const Strings& choices) {
  if (choices.empty()) return {};
  const auto typed = lower(word.substr(0, longest_quote));
  const auto distance = [&](const std::string& choice) -> std::size_t {
    const bool stem = std::min(typed.size(), choice.size()) >= 3 &&
                      (choice.starts_with(typed) || typed.starts_with(choice));
    return std::min(edit_distance(typed, choice), stem ? 2 : SIZE_MAX);
  };
  const auto& nearest = *std::ranges::min_element(choices, {}, distance);
  const bool close = distance(nearest) <= std::min<std::size_t>(2, typed.size() - 1);
  return close ? fmt::format("Did you mean '{}'?", nearest)
               : fmt::format("Choose from: {}.", listed(choices, 24));
}

std::vector<Strings> batches(const Strings& items, std::size_t size) {
  std::vector<Strings> all((items.size() + size - 1) / size);
  for (std::size_t i = 0; i < items.size(); ++i) all[i / size].push_back(items[i]);
  return all;
}

std::string digest(std::string_view text) {
  std::uint64_t fnv = 0xcbf29ce484222325;
  for (const unsigned char byte : text) fnv = (fnv ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}", fnv);
}

std::string shell_quote(std::string_view text) { return fmt::format("'{}'", replaced(text, "'", R"('\'')")); }

Strings split_words(std::string_view line) {
  Strings words;
  char quote = 0;
  bool in_word = false;
  for (const char c : line) {
    const bool space = quote == 0 && (c == ' ' || c == '\t' || c == '\n');
    if (!space && !in_word) words.emplace_back();
    in_word = !space;
    if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (!space) {
      words.back() += c;
    }
  }
  if (quote != 0) throw input_error(fmt::format("a quote is left open in {}", in_quotes(line)));
  return words;
}

std::string render(std::string_view text, const std::map<std::string, std::string>& values) {
  std::string result;
  for (auto at = text.find('@'); at != std::string_view::npos; at = text.find('@')) {
    result += text.substr(0, at);
    text.remove_prefix(at + 1);
    const auto end = text.find('@');
    const auto value =
        end == std::string_view::npos ? values.end() : values.find(std::string(text.substr(0, end)));
    if (value == values.end()) {
      result += '@';
    } else {
      result += value->second;
      text.remove_prefix(end + 1);
    }
  }
  return result += text;
}

std::string render_script(std::string_view script, std::map<std::string, std::string> values) {
  for (auto& [name, value] : values) value = shell_quote(value);
  return render(script, values);
}

}  // namespace muster
