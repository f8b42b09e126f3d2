#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace muster {

using Bytes = std::int64_t;
inline constexpr Bytes mebibyte = Bytes{1} << 20;
inline constexpr Bytes gibibyte = Bytes{1} << 30;

/// US dollars, in millionths.
struct Money {
  std::int64_t micros = 0;

  auto operator<=>(const Money&) const = default;
  Money operator+(Money other) const { return {micros + other.micros}; }
  Money operator-(Money other) const { return {micros - other.micros}; }
  Money& operator+=(Money other) { return *this = *this + other; }
  Money operator*(std::int64_t count) const { return {micros * count}; }
};

/// What a price an hour comes to between two moments. The parts of a span add up to exactly the whole.
Money accrued(Money hourly, Time from, Time to);

/// What a price an hour comes to in any span of this length, at most.
Money over(Money hourly, Duration length);

/// What clouds bill a month as.
inline constexpr int hours_a_month = 730;

// The parsers throw an input Error that quotes the text and shows a valid form.

/// "4G", "4 GB", "4GiB", "1.5g", "512M". Every unit is binary, as in Slurm. A bare number is ambiguous.
Bytes parse_bytes(std::string_view text);

/// "30s", "10 min", "1h30m", "0.5s", "0". Any other bare number is ambiguous.
Duration parse_duration(std::string_view text);

/// "200", "$200", "199.50 USD", "1,000.00".
Money parse_money(std::string_view text);

/// "2027-01-02T18:04:05", in UTC, whatever follows it. 1970 if it is no time.
Time parse_utc(const std::string& text);

/// "2027-06-30", as the start of that day in UTC.
Time parse_day(const std::string& text);

/// The day in UTC, in that form.
std::string format_day(Time time);

/// For JSON, and never for sums.
inline double in_dollars(Money money) { return static_cast<double>(money.micros) / 1e6; }

Money from_dollars(double dollars);

/// All six decimals and no sign of the currency: "12.500000".
std::string exact_dollars(Money money);

std::string format_bytes(Bytes bytes);

/// The two largest units: "850ms", "42s", "3m20s", "2h5m".
std::string format_duration(Duration duration);

/// Cents, with up to four decimals below one dollar: "$12.50", "$0.0416".
std::string format_money(Money money);

/// "2027-01-02 18:04:05", in the reader's time zone.
std::string format_time(Time time);

}  // namespace muster
