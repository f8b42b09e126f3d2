#pragma once

#include "base/text.h"

namespace muster {

struct CsvRow {
  int line = 0;
  Strings cells{};  ///< trimmed
};

/// As spreadsheets save it: with a byte-order mark, any line ends, and quotes. Empty rows are left out.
/// Throws an input Error if a quote is left open.
std::vector<CsvRow> parse_csv(std::string_view text, char separator);

/// One line, in which no cell can be taken for a formula.
std::string csv_line(const Strings& cells);

}  // namespace muster
