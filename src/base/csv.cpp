#include "base/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace muster {

std::vector<CsvRow> parse_csv(std::string_view text, char separator) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<CsvRow> rows;
  CsvRow row{.line = 1};
  std::string cell;
  bool quoted = false;
  int line = 1;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : '\n';
    const auto rest = text.substr(at);
    if (rest.starts_with("\r\n")) continue;
    const bool ends_line = letter == '\n' || letter == '\r';
    line += ends_line ? 1 : 0;
    if (quoted && rest.starts_with("\"\"")) {
      cell += text[at++];
    } else if (letter == '"' && (quoted || cell.find_last_not_of(' ') == std::string::npos)) {
      quoted = !quoted;
    } else if (quoted || (letter != separator && !ends_line)) {
      cell += letter;
    } else {
      row.cells.emplace_back(trim(cell));
      cell.clear();
      if (!ends_line) continue;
      auto whole = std::exchange(row, {.line = line});
      if (!std::ranges::all_of(whole.cells, &std::string::empty)) rows.push_back(std::move(whole));
    }
  }
  if (quoted) throw input_error(fmt::format("a quote on line {} is never closed", row.line));
  return rows;
}

std::string csv_line(const Strings& cells) {
  Strings written;
  for (const auto& each : cells) {
    auto cell = printable(each);
    if (trim(cell).find_first_of("=+-@") == 0) cell.insert(cell.begin(), '\'');
    const bool plain = cell.find_first_of(",;\"") == std::string::npos;
    written.push_back(plain ? cell : fmt::format("\"{}\"", replaced(cell, "\"", "\"\"")));
  }
  return fmt::format("{}\n", fmt::join(written, ","));
}

}  // namespace muster
