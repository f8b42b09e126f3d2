#include "jobscript/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

namespace muster::jobscript {
namespace {

constexpr std::size_t path_limit = 4096;

bool is_name_letter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

std::int64_t product(std::int64_t a, std::int64_t b, std::int64_t most, const std::string& most_in_words) {
  if (b > 0 && a > most / b)
    throw input_error(
        fmt::format("that comes to more than {}, the most that a job may ask for", most_in_words));
  return a * b;
}

}  // namespace

bool contains(std::string_view text, std::string_view part) { return text.contains(part); }

bool among(std::string_view word, std::string_view list) {
  return std::ranges::contains(split(list, " "), word);
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const auto at = text.find(separator);
  return {trim(text.substr(0, at)), at == std::string_view::npos ? "" : trim(text.substr(at + 1))};
}

Strings pieces(std::string_view text, std::string_view separators) {
  Strings all;
  while (!text.empty()) {
    const auto piece = text.substr(0, text.find_first_of(separators));
    if (!trim(piece).empty()) all.emplace_back(trim(piece));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return all;
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_variable_name(std::string_view text) {
  return !text.empty() && !is_digits(text.substr(0, 1)) && std::ranges::all_of(text, is_name_letter);
}

void not_valid(std::string_view text, std::string_view expected) {
  throw input_error(
      fmt::format("{} is not {}", in_quotes(shown(Pattern(text))), expected),
      text.find_first_of("${<@") == std::string_view::npos
          ? ""
          : "It looks like a placeholder or a shell variable, and directives expand neither. Write "
            "the value itself.");
}

int count_of(std::string_view text, int least, int most) {
  const auto value = parse_integer(text);
  if (!value || *value < least || *value > most)
    not_valid(text, fmt::format("a whole number from {} to {}", least, most));
  return static_cast<int>(*value);
}

int times(std::int64_t a, std::int64_t b) {
  return static_cast<int>(product(a, b, count_limit, fmt::format("{} CPUs or GPUs", count_limit)));
}

Bytes size_times(Bytes size, std::int64_t count) {
  return product(size, count, size_limit, format_bytes(size_limit) + " of memory");
}

std::int64_t divided_up(std::int64_t total, std::int64_t parts) { return (total + parts - 1) / parts; }

Bytes size_of(std::string_view text, Bytes bare, Bytes kilo) {
  const auto digits = text.substr(0, text.find_first_not_of("0123456789."));
  const auto unit = lower(trim(text.substr(digits.size())));
  const auto power = unit.empty() ? 0 : std::string_view("bkmgtp").find(unit[0]);
  const bool known = unit.size() < 2 || (power > 0 && among(unit.substr(1), "b ib"));
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc{} || end != digits.end() || power == std::string_view::npos || !known)
    not_valid(text, "a size such as 512M or 4G");
  number *= unit.empty() ? static_cast<double>(bare) : std::pow(static_cast<double>(kilo), power);
  if (number > static_cast<double>(size_limit)) not_valid(text, "a size that any machine has");
  return std::llround(number);
}

Duration time_of(std::string_view text, const std::vector<Duration>& units, std::string_view form) {
  const auto fields = split(text, ":");
  if (fields.size() != units.size() || !std::ranges::all_of(fields, is_digits))
    not_valid(text, fmt::format("a time of the form {}", form));
  Duration total{};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto count = parse_integer(fields[i]).value_or(INT64_MAX);
    if (count > (time_limit_limit - total) / units[i]) not_valid(text, "a time of at most ten years");
    total += count * units[i];
  }
  return total;
}

bool yes_or_no(std::string_view text) {
  const bool yes = among(lower(text), "y yes t true 1");
  if (!yes && !among(lower(text), "n no f false 0")) not_valid(text, "yes or no");
  return yes;
}

std::vector<IndexRange> ranges_of(std::string_view text, int lowest) {
  std::vector<IndexRange> ranges;
  int tasks = 0;
  for (const auto piece : split(text, ",")) {
    const auto [span, step] = cut(piece, ':');
    const auto [first, last] = cut(span, '-');
    IndexRange range{.first = count_of(first, lowest, task_limit)};
    range.last = contains(span, "-") ? count_of(last, range.first, task_limit) : range.first;
    if (contains(piece, ":")) range.step = count_of(step);
    tasks += (range.last - range.first) / range.step + 1;
    if (tasks > task_limit) not_valid(text, fmt::format("an array of at most {} tasks", task_limit));
    ranges.push_back(range);
  }
  return ranges;
}

StartTime start_time_of(std::string_view text) {
  const auto [digits, seconds] = cut(text, '.');
  if (!is_digits(digits) || digits.size() % 2 != 0 || digits.size() < 4 || digits.size() > 12)
    not_valid(text, "a time of the form [[[[CC]YY]MM]DD]hhmm[.SS]");
  auto next = [rest = digits](int least, int most, int absent) mutable {
    if (rest.empty()) return absent;
    const auto pair = rest.substr(rest.size() - 2);
    rest.remove_suffix(2);
    return count_of(pair, least, most);
  };
  StartTime start{.of_day = std::chrono::seconds(seconds.empty() ? 0 : count_of(seconds, 0, 59))};
  start.of_day += std::chrono::minutes(next(0, 59, 0));
  start.of_day += std::chrono::hours(next(0, 23, 0));
  start.day = next(1, 31, 0);
  start.month = next(1, 12, 0);
  if (const int year = next(0, 99, -1); year >= 0) start.year = year + 100 * next(19, 99, 20);
  return start;
}

std::string arch_of(std::string_view word) {
  auto name = lower(word);
  std::ranges::replace(name, '-', '_');
  const bool intel = contains(name, "x86_64") || contains(name, "amd64");
  const bool arm = contains(name, "aarch64") || contains(name, "arm64");
  return intel == arm ? "" : intel ? "x86_64" : "aarch64";
}

Pattern with_blanks(std::string_view text, const std::map<std::string, Pattern>& meanings) {
  if (text.size() > path_limit) not_valid(text, fmt::format("a path of at most {} bytes", path_limit));
  Pattern result;
  while (!text.empty()) {
    const auto backwards = meanings | std::views::reverse;
    const auto found =
        std::ranges::find_if(backwards, [&](const auto& meaning) { return text.starts_with(meaning.first); });
    result += found == backwards.end() ? text.substr(0, 1) : found->second;
    text.remove_prefix(found == backwards.end() ? 1 : found->first.size());
  }
  return result;
}

Pattern under(const Pattern& folder, const Pattern& path) {
  const bool absolute = path.starts_with('/') || path.starts_with(blank(Blank::home)) ||
                        path.starts_with(blank(Blank::submit_folder));
  return absolute || folder == "." || path.empty() ? path
                                                   : folder + (folder.ends_with('/') ? "" : "/") + path;
}

}  // namespace muster::jobscript
