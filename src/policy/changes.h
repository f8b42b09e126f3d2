#pragma once

#include <optional>

#include "model/cluster.h"

namespace muster::policy {

/// One line of `muster plan`.
struct Change {
  std::string action;  ///< add, change or remove
  std::string subject;
  std::string detail;
};

/// What it takes to go from one spec, or from no cluster, to another.
std::vector<Change> changes_between(const std::optional<ClusterSpec>& before, const ClusterSpec& after);

/// What the groups cost an hour at most, with every node running.
Money hourly_limit(const ClusterSpec& spec);

}  // namespace muster::policy
