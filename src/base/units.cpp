#include "base/units.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace muster {
namespace {

struct Unit {
  std::string_view spellings;
  std::int64_t size;
};

// Largest first; the first spelling is the one that is printed.
constexpr std::array byte_units{Unit{"T tb tib ti", gibibyte * 1024}, Unit{"G gb gib gi", gibibyte},
                                Unit{"M mb mib mi", mebibyte}, Unit{"K kb kib ki", 1024}, Unit{"B", 1}};
constexpr std::array time_units{Unit{"d day days", 86'400'000}, Unit{"h hr hrs hour hours", 3'600'000},
                                Unit{"m min mins minute minutes", 60'000},
                                Unit{"s sec secs second seconds", 1000}, Unit{"ms", 1}};

// Below 2^53, so that every whole number up to it is exact in a double.
constexpr double largest = 9e15;

std::string_view take(std::string_view& text, std::string_view allowed) {
  const auto taken = text.substr(0, text.find_first_not_of(allowed));
  text = trim(text.substr(taken.size()));
  return taken;
}

std::optional<double> take_number(std::string_view& text) {
  const auto digits = take(text, "0123456789.");
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc{} && end == digits.end() ? std::optional(number) : std::nullopt;
}

/// Consumes one number and its unit from the front of lower-case text.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
  const auto number = take_number(text);
  const auto word = take(text, "abcdefghijklmnopqrstuvwxyz");
  for (const auto& unit : units) {
    const auto spellings = lower(unit.spellings);
    if (number && std::ranges::contains(split(spellings, " "), word)) {
      return *number * static_cast<double>(unit.size);
    }
  }
  return std::nullopt;
}

std::string_view symbol(const Unit& unit) { return unit.spellings.substr(0, unit.spellings.find(' ')); }

Error unreadable(std::string_view text, std::string_view what, std::string remedy) {
  const bool bare = parse_integer(trim(text)).value_or(-1) >= 0;
  return input_error(bare ? fmt::format("{} needs a unit", in_quotes(text))
                          : fmt::format("{} is not {}", in_quotes(text), what),
                     std::move(remedy));
}

}  // namespace

Bytes parse_bytes(std::string_view text) {
  const auto lowered = lower(trim(text));
  std::string_view rest = lowered;
  const auto bytes = take_quantity(rest, byte_units);
  if (!bytes || !rest.empty() || *bytes > largest) {
    throw unreadable(text, "a size", "Write it like 512M, 4G or 1.5T.");
  }
  return std::llround(*bytes);
}

Duration parse_duration(std::string_view text) {
  const auto lowered = lower(trim(text));
  if (lowered == "0") return 0s;
  std::string_view rest = lowered;
  double total = 0;
  do {
    const auto part = take_quantity(rest, time_units);
    if (!part || total + *part > largest) {
      throw unreadable(text, "a length of time", "Write it like 30s, 10m or 1h30m.");
    }
    total += *part;
  } while (!rest.empty());
  return Duration(std::llround(total));
}

Money parse_money(std::string_view text) {
  const auto lowered = lower(trim(text));
  std::string_view rest = lowered;
  for (const std::string_view sign : {"$", "usd"}) {
    if (rest.starts_with(sign)) rest = trim(rest.substr(sign.size()));
    if (rest.ends_with(sign)) rest = trim(rest.substr(0, rest.size() - sign.size()));
  }
  // A comma separates thousands only before exactly three digits: "1,50" is somebody's one and a half.
  const auto parts = split(rest, ",");
  const bool grouped = std::all_of(parts.begin() + 1, parts.end(),
                                   [](auto part) { return part.substr(0, part.find('.')).size() == 3; });
  const auto digits = fmt::format("{}", fmt::join(parts, ""));
  rest = digits;
  const auto dollars = take_number(rest);
  if (!dollars || !rest.empty() || !grouped || *dollars * 1e6 > largest) {
    throw input_error(fmt::format("{} is not an amount of US dollars", in_quotes(text)),
                      "Write it like 200 or 99.50.");
  }
  return from_dollars(*dollars);
}

Time parse_utc(const std::string& text) {
  std::tm parts{};
  return ::strptime(text.c_str(), "%FT%T", &parts) == nullptr ? Time{}
                                                              : Time(std::chrono::seconds(::timegm(&parts)));
}

Time parse_day(const std::string& text) {
  const auto day = parse_utc(text + "T00:00:00");
  if (format_day(day) != text)
    throw input_error(fmt::format("{} is not a date", in_quotes(text)), "Write it like 2027-06-30.");
  return day;
}

std::string format_day(Time time) {
  return fmt::format("{:%F}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

Money accrued(Money hourly, Time from, Time to) {
  const auto since_1970 = [&](Time time) {
    return __int128_t{hourly.micros} * (time.time_since_epoch() / 1ms) / (1h / 1ms);
  };
  return {to > from ? static_cast<std::int64_t>(since_1970(to) - since_1970(from)) : 0};
}

Money over(Money hourly, Duration length) {
  const auto whole = accrued(hourly, {}, Time(length));
  return {whole.micros + (hourly.micros > 0 && length > 0s ? 1 : 0)};
}

Money from_dollars(double dollars) { return {std::llround(dollars * 1e6)}; }

std::string exact_dollars(Money money) {
  return fmt::format("{}.{:06}", money.micros / 1'000'000, money.micros % 1'000'000);
}

std::string format_bytes(Bytes bytes) {
  const auto* unit = std::find_if(byte_units.begin(), byte_units.end() - 1,
                                  [&](const Unit& candidate) { return bytes >= candidate.size; });
  return fmt::format("{:.4g}{}", static_cast<double>(bytes) / static_cast<double>(unit->size), symbol(*unit));
}

std::string format_duration(Duration duration) {
  const auto count = duration.count();
  if (count <= 0) return "0s";
  const auto* unit = std::ranges::find_if(time_units, [&](const Unit& each) { return count >= each.size; });
  auto text = fmt::format("{}{}", count / unit->size, symbol(*unit));
  if (duration >= 1min) {
    const auto& next = *(unit + 1);
    if (const auto rest = count % unit->size / next.size; rest > 0) {
      text += fmt::format("{}{}", rest, symbol(next));
    }
  }
  return text;
}

std::string format_money(Money money) {
  if (money.micros >= 1'000'000) {
    const auto cents = (money.micros + 5000) / 10'000;
    return fmt::format("${}.{:02}", cents / 100, cents % 100);
  }
  const auto hundredths = (money.micros + 50) / 100;
  auto text = fmt::format("${}.{:04}", hundredths / 10'000, hundredths % 10'000);
  while (text.size() > 5 && text.back() == '0') text.pop_back();
  return text;
}

std::string format_time(Time time) {
  return fmt::format("{:%F %T}", fmt::localtime(std::chrono::system_clock::to_time_t(time)));
}

}  // namespace muster
