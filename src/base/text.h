#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);

/// Always at least one piece. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, std::string_view separator);

/// `text` with `to` for each `from`.
std::string replaced(std::string_view text, std::string_view from, std::string_view to);

/// The lines of `text` that are not empty.
std::vector<std::string_view> lines(std::string_view text);

/// Nothing unless all of `text` is a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// Control characters become spaces, so that users' text cannot steer a terminal or forge a line.
std::string printable(std::string_view text);

/// Users' text for a message: printable, in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);

/// "1 node", "3 nodes".
std::string counted(std::int64_t count, std::string_view noun);

/// "a, b, c and 7 more".
std::string listed(const Strings& items, std::size_t at_most = 8);

/// "Did you mean 'x'?" if a choice is within a typing slip of `word`; otherwise the choices.
std::string suggest(std::string_view word, const Strings& choices);

/// `items` in order, at most `size` to a batch.
std::vector<Strings> batches(const Strings& items, std::size_t size);

/// 16 hexadecimal digits that are the same in every build. Not for secrets.
std::string digest(std::string_view text);

/// One word for a POSIX shell, whatever `text` holds.
std::string shell_quote(std::string_view text);

/// The words of a command line: split at spaces, except inside single or double quotes. Nothing is expanded.
/// Throws an input Error if a quote is left open.
Strings split_words(std::string_view line);

/// Replaces each @name@ that `values` has. Replacements are not scanned again.
std::string render(std::string_view text, const std::map<std::string, std::string>& values);

/// As render, with each value made into one shell word.
std::string render_script(std::string_view script, std::map<std::string, std::string> values);

}  // namespace muster
