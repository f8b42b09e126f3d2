#pragma once

#include <set>

#include "ports/scheduler.h"

namespace muster::slurm {

/// The words that describe a group's node to scontrol and to slurmd.
Strings definition_of(const Group& group);

/// Nodes that sinfo shows alike.
struct NodeRow {
  std::string names;  ///< a host list
  std::set<std::string, std::less<>> flags;
  std::string shape;
  /// Every job holds memory. The state is no guide: it is idle under a suspended job, and can stay allocated
  /// without any after `scontrol reconfigure`.
  bool has_jobs = false;
  std::string reason;

  /// Nothing if they are off and ready for use.
  std::optional<Slot> slot() const;
};

std::vector<NodeRow> parse_node_rows(std::string_view sinfo_output);

// As Scheduler's calls of the same names.
Scheduler::Defined define_nodes(const std::vector<Group>& groups, bool choose, std::size_t room);
Slots read_slots();
void drain_nodes(const Strings& nodes);
void reset_nodes(const Strings& nodes, const Slots& last_seen);

}  // namespace muster::slurm
