#pragma once

#include <cstdint>
#include <vector>

#include "policy/idle.h"

/// What a list of jobs would have cost, and how long they would have waited.
namespace muster::sim {

struct Arrival {
  Time submitted{};
  Duration run{};
  std::int64_t nodes = 1;
};

/// Node times are doubles, since a long log of a large machine can overflow a count of milliseconds.
struct Outcome {
  std::int64_t jobs = 0;
  std::int64_t waited = 0;    ///< jobs that needed a new node
  std::int64_t launches = 0;  ///< nodes
  double busy_node_s = 0;
  double billed_node_s = 0;
  double mean_wait_s = 0;

  double waste_node_s() const { return billed_node_s - busy_node_s; }
};

/// There is one type of node, without limit. A job takes whole nodes: idle ones first, the most recently
/// freed first. It launches the rest, and starts once they have booted; its other nodes are billed meanwhile.
/// After the last job, nodes are kept and billed for as long as the rule says.
///
/// Within one instant, jobs end in the order of their submission, then nodes whose time is up are released,
/// and then jobs arrive in the order of `jobs`, which must be sorted by submission.
Outcome replay(const std::vector<Arrival>& jobs, const policy::IdleRule& rule);

}  // namespace muster::sim
