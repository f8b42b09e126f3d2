#include "cli/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/terminal.h"

namespace muster::cli {
namespace {

/// Rounded up, so that only zero has no bar.
int bar_length(const Chart& chart, const Chart::Bar& bar, int full) {
  const auto most = std::ranges::max(chart.bars, {}, &Chart::Bar::value).value;
  return bar.value > 0 ? static_cast<int>(std::ceil(bar.value / most * full)) : 0;
}

}  // namespace

void print_chart(const Chart& chart) {
  std::vector<Strings> rows;
  rows.reserve(chart.bars.size());
  for (const auto& bar : chart.bars)
    rows.push_back({"", bar.label, std::string(bar_length(chart, bar, 40), '#'), bar.shown});
  fmt::print("{}\n", chart.title);
  print_table(rows);
}

std::string svg_of(const std::vector<Chart>& charts) {
  constexpr int line = 26, full = 440;
  int left = 90;
  for (const auto& chart : charts) {
    for (const auto& bar : chart.bars) left = std::max(left, 18 + 9 * static_cast<int>(bar.label.size()));
  }
  std::string body;
  int y = 0;
  for (const auto& chart : charts) {
    y += line;
    body += fmt::format("<text x='10' y='{}' font-weight='bold'>{}</text>\n", y, chart.title);
    for (const auto& bar : chart.bars) {
      y += line;
      const auto length = bar_length(chart, bar, full);
      body += fmt::format("<text x='{}' y='{}' text-anchor='end'>{}</text>\n", left - 8, y, bar.label);
      body +=
          fmt::format("<rect x='{}' y='{}' width='{}' height='18' fill='#3973ac'/>\n", left, y - 14, length);
      body += fmt::format("<text x='{}' y='{}'>{}</text>\n", left + length + 8, y, bar.shown);
    }
    y += line / 2;
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' "
      "font-size='14'>\n<rect width='100%' height='100%' fill='white'/>\n{}</svg>\n",
      left + full + 130, y + line / 2, body);
}

}  // namespace muster::cli
