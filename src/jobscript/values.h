#pragma once

#include <map>

#include "model/job_request.h"

/// The values that directives hold. Each parser throws an input Error that quotes the text and shows a valid
/// form.
namespace muster::jobscript {

inline constexpr int count_limit = 10'000'000;
inline constexpr Bytes size_limit = Bytes{1} << 56;
inline constexpr Duration time_limit_limit = 24h * 3650;

bool contains(std::string_view text, std::string_view part);

/// Whether `word` is one of `list`, which has spaces between them.
bool among(std::string_view word, std::string_view list);

/// What is before the first `separator` and what is after it, both trimmed.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);

/// The trimmed pieces between any of `separators`, without those that are empty.
Strings pieces(std::string_view text, std::string_view separators);

bool is_digits(std::string_view text);
bool is_variable_name(std::string_view text);

/// `expected` is as in "a whole number".
[[noreturn]] void not_valid(std::string_view text, std::string_view expected);

int count_of(std::string_view text, int least = 1, int most = count_limit);

/// Throws beyond count_limit.
int times(std::int64_t a, std::int64_t b);
/// Throws beyond size_limit.
Bytes size_times(Bytes size, std::int64_t count);
std::int64_t divided_up(std::int64_t total, std::int64_t parts);

/// "4G", "1.5gb", "512". A number alone is of `bare` bytes.
Bytes size_of(std::string_view text, Bytes bare, Bytes kilo = 1024);

/// Numbers between colons, each of the unit in its place. `form` is for the message.
Duration time_of(std::string_view text, const std::vector<Duration>& units, std::string_view form);

bool yes_or_no(std::string_view text);

/// "1,4,10-20:2".
std::vector<IndexRange> ranges_of(std::string_view text, int lowest);

/// "[[[[CC]YY]MM]DD]hhmm[.SS]".
StartTime start_time_of(std::string_view text);

/// "x86_64" or "aarch64" for any scheduler's name of one, and otherwise "".
std::string arch_of(std::string_view word);

/// Replaces each of the keys, longest first.
Pattern with_blanks(std::string_view text, const std::map<std::string, Pattern>& meanings);

/// `path` as seen from where `folder` is.
Pattern under(const Pattern& folder, const Pattern& path);

}  // namespace muster::jobscript
