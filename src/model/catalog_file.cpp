#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/csv.h"
#include "base/error.h"
#include "model/catalog.h"
#include "model/file_values.h"

namespace muster {
namespace {

const Strings required_columns{"instance_type", "vcpus", "memory_gib", "arch", "ondemand_usd_hr"};

class CatalogRow {
 public:
  CatalogRow(const Strings& heading, const CsvRow& row, bool decimal_comma)
      : heading_(heading), row_(row), decimal_comma_(decimal_comma) {}

  std::string text(std::string_view column) const {
    const std::size_t at = std::ranges::find(heading_, column) - heading_.begin();
    return at < std::min(heading_.size(), row_.cells.size()) ? row_.cells[at] : "";
  }

  /// Zero if the cell is blank.
  double number(std::string_view column, double most) const {
    auto digits = text(column);
    if (digits.starts_with('$')) digits.erase(0, 1);
    if (decimal_comma_) std::ranges::replace(digits, ',', '.');
    double value = 0;
    const auto* end = digits.data() + digits.size();
    if (!digits.empty() &&
        (std::from_chars(digits.data(), end, value).ptr != end || !(value >= 0 && value <= most)))
      throw input_error(fmt::format("{} must be a plain number from 0 to {}, not {}", column, most,
                                    in_quotes(text(column))));
    return value;
  }

  /// Nothing if it has no price, no known shape, or a part of a CPU or a GPU.
  std::optional<MachineType> type() const {
    if (row_.cells.size() > heading_.size() && !row_.cells.back().empty())
      throw input_error("this row has more cells than the heading");
    const auto cpus = number("vcpus", 4096), gpus = number("gpu_count", 1024);
    const auto money = [&](const char* column) { return from_dollars(number(column, 100'000)); };
    const auto arch = lower(text("arch"));
    MachineType type{.name = lower(text("instance_type")),
                     .cpus = static_cast<int>(cpus),
                     .memory = std::llround(number("memory_gib", 65536) * 1024) * mebibyte,
                     .arch = arch == "arm64"   ? "aarch64"
                             : arch == "amd64" ? "x86_64"
                                               : arch,
                     .hourly = money("ondemand_usd_hr"),
                     .gpus = static_cast<int>(gpus),
                     .gpu = printable(text("gpu_name")),
                     .spot = money("spot_usd_hr")};
    if (type.hourly == Money{} || type.memory < 512 * mebibyte || type.cpus < 1 || cpus != type.cpus ||
        gpus != type.gpus)
      return std::nullopt;
    if (type.arch != "x86_64" && type.arch != "aarch64")
      throw input_error(fmt::format("arch must be x86_64 or arm64, not {}", in_quotes(arch)));
    std::erase(type.name, '$');  // before the size of one of Oracle's flexible shapes
    file_values::checked_word(type.name, "a machine type", "-_.", 64, "c7g.4xlarge.");
    return type;
  }

 private:
  const Strings& heading_;
  const CsvRow& row_;
  bool decimal_comma_;
};

}  // namespace

Catalog parse_catalog(std::string_view text, const std::string& file, const std::string& cloud,
                      std::string region) {
  if (text.size() > catalog_limit)
    throw input_error(fmt::format("{}: a catalog is at most {}", file, format_bytes(catalog_limit)));
  const auto expected = fmt::format("It needs a heading with {}, as UTF-8 text.", listed(required_columns));
  // Titles may stand above the heading.
  const auto top = lower(text.substr(0, 64U << 10));
  const auto mark = top.find("vcpus");
  const auto next = std::min(top.find_first_of(",;\t|", top.rfind('\n', mark) + 1), top.size());
  if (mark == std::string::npos || next == top.size())
    throw input_error(file + " is not a catalog of machine types", expected);
  const char separator = top[next];

  Catalog found;
  Strings heading;
  std::set<std::string> regions;
  for (const auto& cells : parse_csv(text, separator)) {
    if (!std::ranges::contains(heading, "vcpus")) {
      heading.clear();
      for (const auto& cell : cells.cells) std::ranges::replace(heading.emplace_back(lower(cell)), ' ', '_');
      continue;
    }
    const CatalogRow row(heading, cells, separator != ',');
    if (const auto own = lower(row.text("cloud")); !own.empty() && own != cloud) continue;
    try {
      auto type = row.type();
      if (!type) continue;
      const auto& own = *regions.insert(lower(row.text("region"))).first;
      if (region.empty()) region = own;
      if (own.empty() || own == region) found.types.push_back(std::move(*type));
    } catch (const Error& cause) {
      throw input_error(fmt::format("{}:{}: {}", file, cells.line, cause.what()), cause.remedy());
    }
  }
  for (const auto& column : required_columns) {
    if (std::ranges::count(heading, column) != 1)
      throw input_error(fmt::format("{} must have one column {}", file, column), expected);
  }
  found.basis = fmt::format("{} for {}{}", file, cloud, region.empty() ? "" : " in " + region);
  if (found.types.empty()) {
    throw input_error("there is no price in " + found.basis,
                      regions.empty() ? ""
                                      : fmt::format("It has some for {}.",
                                                    printable(listed({regions.begin(), regions.end()}))));
  }
  return found;
}

std::string write_catalog(const std::vector<MachineType>& types) {
  auto heading = required_columns;
  heading.insert(heading.end(), {"spot_usd_hr", "gpu_count", "gpu_name"});
  auto text = csv_line(heading);
  for (const auto& type : types) {
    text +=
        csv_line({type.name, std::to_string(type.cpus),
                  fmt::format("{}", static_cast<double>(type.memory) / gibibyte), type.arch,
                  exact_dollars(type.hourly), exact_dollars(type.spot), std::to_string(type.gpus), type.gpu});
  }
  return text;
}

}  // namespace muster
