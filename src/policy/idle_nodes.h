#pragma once

#include <span>
#include <vector>

#include "policy/nodes.h"

/// Brings the idle policy to a real cluster, which shows states and not events.
namespace muster::policy {

/// Learns from how `nodes` differ from the snapshot's, which they must start with, and sets `kept_until` and
/// `kept_because` on the idle ones. If nothing has happened since the last call, it changes nothing. Returns
/// those nodes, each group's longest idle first.
std::vector<Node*> plan_releases(const Snapshot& snapshot, std::span<Node> nodes, Changes& changes);

/// No idle node of the group is kept longer than this.
Duration idle_limit(const ClusterSpec& spec, const GroupHealth& health);

/// Since when an idle node has had no job.
std::optional<Time> unused_since(const Node& node);

}  // namespace muster::policy
