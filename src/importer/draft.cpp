#include "importer/draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "base/addresses.h"

namespace muster::importer {
namespace {

// The cluster file's limits.
constexpr std::size_t most_name_characters = 40;
constexpr std::size_t most_groups = 500;
constexpr std::size_t most_subnets = 64;
constexpr std::size_t most_ranges = 50;

void add_once(Strings& all, const std::string& item, std::size_t most, Setting& source) {
  if (std::ranges::contains(all, item)) return;
  if (all.size() == most) return source.omit(fmt::format("muster takes at most {} of these.", most));
  all.push_back(item);
}

}  // namespace

Draft::Draft(std::string format_name, std::string provider, Reasons known)
    : format(std::move(format_name)), spec(default_spec("", std::move(provider))), reasons(std::move(known)) {
  spec.groups.clear();
}

std::string Draft::add_group(Group group, const Setting& source) {
  int total = group.max;
  for (const auto& other : spec.groups) total += other.max;
  if (total > node_limit || spec.groups.size() == most_groups) {
    throw source.error(fmt::format("takes the cluster past muster's limit of {} nodes in {} groups",
                                   node_limit, most_groups),
                       "Lower the counts, or split the file.");
  }
  auto stem = valid_name(group.name, "node");
  if (stem == "all" || stem == "head" || stem == login_group_name) stem += "-nodes";
  group.name = stem;
  // No hyphen before the number: "small-2" is a node of the group "small".
  for (int number = 2; spec.group(group.name) != nullptr; ++number)
    group.name = fmt::format("{}{}", stem.substr(0, most_name_characters - 3), number);
  return spec.groups.emplace_back(std::move(group)).name;
}

void Draft::add_subnet(Setting& id) {
  if (id) add_once(spec.network.subnets, id.word("-", 64, "subnet-0a1b2c3d."), most_subnets, id);
}

void Draft::allow(Setting& range) {
  if (!range) return;
  const auto& written = range.text();
  if (written.starts_with("pl-"))
    return range.omit("muster takes no prefix list. Put its ranges under 'allow:'.");
  std::string checked;
  try {
    checked = checked_range(written);
  } catch (const Error& cause) {
    throw range.error("is not an address or a range", cause.remedy());
  }
  if (!checked.ends_with("/0")) return add_once(spec.allow, checked, most_ranges, range);
  range.omit(
      "it opens ssh to everyone, and muster lets in only your own address. Name others under 'allow:'.");
}

std::string valid_name(std::string_view text, std::string_view fallback) {
  std::string name;
  for (const char c : lower(text)) {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      name += c;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (name.empty()) return std::string(fallback);
  if (name[0] <= '9') name = fmt::format("{}-{}", fallback, name);
  name.resize(std::min(name.size(), most_name_characters));
  if (name.back() == '-') name.pop_back();
  return name;
}

std::string machine_type(Setting& type) { return type ? type.word("-_.", 64, "c7g.4xlarge.") : ""; }

std::string region_name(Setting& region) { return region ? region.word("-", 40, "us-east-1.") : ""; }

Bytes volume_size(Setting& size) {
  const int written = size.integer(1, INT_MAX);
  const int possible = std::clamp(written, 8, 16384);
  if (possible != written)
    size.note(fmt::format("muster's disks are from 8G to 16T, so it is {}G.", possible));
  return possible * gibibyte;
}

}  // namespace muster::importer
