#include <fmt/format.h>

#include <algorithm>

#include "importer/formats.h"

namespace muster::importer {
namespace {

/// The provider that names its machine types like this, or empty.
std::string cloud_of(const std::string& type) {
  const auto name = lower(type);
  if (name.empty() || name.size() > 64 || name[0] < 'a' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
    return "";
  }
  if (name.starts_with("vm.") || name.starts_with("bm.")) return "oci";
  if (name.starts_with("standard_")) return "azure";
  if (name.starts_with("custom-")) return "gcp";
  // The other two start with a family that has a generation, as in t3a.small and n1-standard-2.
  const auto family_end = name.find(name.contains('.') ? '.' : '-');
  if (family_end == std::string::npos || name.find_first_of("0123456789") > family_end) return "";
  return name[family_end] == '.' ? "aws" : "gcp";
}

int count_of(Setting& limit) {
  if (!limit.is_map()) return limit.integer(0, node_limit);
  int total = 0;
  for (auto& domain : limit.entries()) total += domain.integer(0, node_limit - total);
  if (limit.members().size() > 1)
    limit.note("muster has no limit for each availability domain, so 'max:' is their sum.");
  return total;
}

}  // namespace

bool is_limits(const Setting& root) {
  return std::ranges::any_of(root.members(), [](const auto& each) { return !cloud_of(each.key()).empty(); });
}

Draft read_limits(Setting& root) {
  const auto first =
      std::ranges::find_if(root.members(), [](const auto& each) { return !cloud_of(each.key()).empty(); });
  Draft draft("cluster-in-the-cloud", cloud_of(first->key()), {});
  for (auto& limit : root.entries()) {
    const auto cloud = cloud_of(limit.key());
    if (cloud.empty()) {
      limit.omit("this is not the name of a machine type.");
    } else if (cloud != draft.spec.provider) {
      throw limit.error(
          fmt::format("is a type of {}, but {} is one of {}", cloud, first->key(), draft.spec.provider),
          "Keep the types of one cloud.");
    } else {
      draft.add_group({.name = limit.key(), .type = limit.key(), .substitute = false, .max = count_of(limit)},
                      limit);
    }
  }
  return draft;
}

}  // namespace muster::importer
