#pragma once

#include "control/cluster.h"

namespace muster::control {

struct Explanation {
  std::string subject;  ///< "job 12" or a node's name
  std::string state;
  std::string why;
  std::string next;  ///< what to do; empty if nothing
};

/// The jobs with this label, or the array that still holds this task. Throws `not_found` if there are none.
std::vector<Job> find_jobs(Store& store, const std::string& label, int at_most);

Explanation explain_job(Cluster& cluster, const std::string& label);
Explanation explain_node(Cluster& cluster, const std::string& name);

/// One word for a node that exists: starting, idle, busy, running (a login node), draining or stopping.
std::string shown_state(const Node& node);

/// Why a node exists at this moment.
std::string why_up(const Node& node, const ClusterSpec& spec, Time now);

/// What is wrong with a group that is failing.
std::string describe_problem(const std::string& group, const GroupHealth& health, Time now);

}  // namespace muster::control
