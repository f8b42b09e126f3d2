#include <fmt/format.h>

#include <algorithm>

#include "control/explain.h"

namespace muster::control {

std::string shown_state(const Node& node) {
  switch (node.state) {
    case NodeState::requested:
    case NodeState::booting: return "starting";
    case NodeState::ready: return !node.takes_jobs() ? "running" : node.idle_since ? "idle" : "busy";
    case NodeState::draining: return "draining";
    case NodeState::terminating: return "stopping";
    case NodeState::gone: break;
  }
  return "off";
}

std::string why_up(const Node& node, const ClusterSpec& spec, Time now) {
  if (node.state == NodeState::draining) return node.ends_because + ", so it ends once its jobs have";
  if (node.state >= NodeState::terminating) return node.ends_because;
  if (node.state != NodeState::ready || !node.takes_jobs()) return node.started_because;
  if (!node.idle_since) return "it is running a job";
  const auto left = node.kept_until - now;
  const auto* group = spec.group(node.group);
  const auto minimum =
      group != nullptr && group->min > 0 ? fmt::format("its group's min of {}", group->min) : "";
  if (left <= 0s && !minimum.empty()) return "it has no job, and is kept for " + minimum;
  return fmt::format("it has no job, and ends in {} unless one comes{}{}",
                     format_duration(std::chrono::ceil<std::chrono::seconds>(left)),
                     minimum.empty() ? "" : " or it is needed for " + minimum,
                     node.kept_because.empty() ? "" : "; until then " + node.kept_because);
}

std::string describe_problem(const std::string& group, const GroupHealth& health, Time now) {
  return fmt::format("nodes of group {} have failed to start {} in a row, and {}. {}: {}", group,
                     counted(health.failures, "time"),
                     health.retry_at > now
                         ? "the next try is in " +
                               format_duration(std::chrono::ceil<std::chrono::seconds>(health.retry_at - now))
                         : "muster tries again as long as they are needed",
                     health.failed_node, health.problem);
}

Explanation explain_node(Cluster& cluster, const std::string& name) {
  if (name == "head")
    return {name, "running", "It runs the controller and the scheduler.", "`muster pause` stops it."};
  const auto spec = cluster.store.spec();
  const auto lives = cluster.store.lives_of(name, 1);
  if (lives.empty()) {
    Strings known{"head"};
    for (const auto& group : spec.groups) {
      for (int number = 1; number <= group.max; ++number) known.push_back(group.node_name(number));
    }
    if (std::ranges::contains(known, name)) return {name, "off", "No job has needed it yet.", ""};
    for (const auto& node : cluster.store.live_nodes()) known.push_back(node.name);
    throw not_found(fmt::format("there is no node {}", in_quotes(name)), suggest(name, known));
  }

  const auto& node = lives[0];
  const auto now = cluster.now();
  const auto health = cluster.store.health()[node.group];
  Explanation answer{name, shown_state(node),
                     fmt::format("It was started {} ago because: {}.", format_duration(now - node.created),
                                 node.started_because),
                     ""};
  if (node.state == NodeState::gone) {
    answer.why +=
        fmt::format(" It ended {} ago because {}.", format_duration(now - node.since), node.ends_because);
  } else if (node.state <= NodeState::booting) {
    answer.why += " It is booting.";
  } else if (node.takes_jobs() || node.state != NodeState::ready) {
    answer.why += fmt::format(" It is still up because {}.", why_up(node, spec, now));
  }

  if (!node.note.empty()) answer.why += fmt::format(" Its machine: {}.", node.note);
  Strings labels;
  for (const auto& job : cluster.store.open_jobs()) {
    if (node.state != NodeState::gone && (std::ranges::contains(job.nodes, name) || job.origin == name))
      labels.push_back(job.label);
  }
  if (!labels.empty()) {
    answer.why += fmt::format(" Its jobs: {}.", listed(labels));
    answer.next = fmt::format("Nothing, or `muster cancel {}` to free it sooner.", labels[0]);
  }
  if (health.failures > 0)
    answer.why += fmt::format(" Lately, {}.", describe_problem(node.group, health, now));
  if (health.failures > 0 || node.fate == Fate::lost || node.fate == Fate::failed_to_start) {
    answer.next = fmt::format("Read its log with `muster logs {}`.", name);
  }
  return answer;
}

}  // namespace muster::control
