#include "api/views.h"

#include <fmt/format.h>

#include <algorithm>

#include "control/books.h"
#include "control/explain.h"

namespace muster::api {
namespace {

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// The head is no row of the store.
Json head_view() {
  return {{"role", Role::head},
          {"group", nullptr},
          {"state", "running"},
          {"started", nullptr},
          {"why", "it runs the controller and the scheduler"}};
}

/// Key by key, which is several times faster than from a list.
Json node_view(const Node& node) {
  Json view;
  view["role"] = node.role;
  view["group"] = node.role == Role::compute ? Json(node.group) : Json();
  view["state"] = control::shown_state(node);
  view["started"] = node.created;
  return view;
}

std::vector<Node> existing_nodes(Store& store) {
  auto nodes = store.live_nodes();
  std::erase_if(nodes, [](const Node& node) { return node.state == NodeState::requested; });
  return nodes;
}

std::int64_t unhealed_files(control::Cluster& cluster, const std::vector<Node>& nodes) {
  auto pulses = cluster.pulses->all();
  std::int64_t most = 0;
  for (const auto& node : nodes) {
    if (node.role == Role::storage) most = std::max(most, pulses[node.machine].unhealed);
  }
  return most;
}

/// The status without its nodes.
Json summary_view(control::Cluster& cluster, const ClusterSpec& spec, const std::vector<Node>& nodes,
                  const control::NodeReconciler::Outcome& last_pass) {
  const auto now = cluster.now();
  auto health = cluster.store.health();
  std::map<std::string, int> existing, ready;
  for (const auto& node : nodes) {
    existing[node.group] += 1;
    ready[node.group] += node.state == NodeState::ready || node.state == NodeState::draining ? 1 : 0;
  }
  auto groups = Json::array(), problems = Json::array();
  Strings waiting_for;
  if (last_pass.defined != spec.groups) waiting_for.emplace_back("the scheduler");
  for (const auto& problem : last_pass.problems)
    problems.push_back({{"message", problem}, {"remedy", "See `muster logs head`."}, {"blocking", false}});
  if (!last_pass.copy_problem.empty()) {
    problems.push_back({{"message", "images and snapshots are not up to date: " + last_pass.copy_problem},
                        {"remedy", "muster tries again every minute. Jobs are not affected."},
                        {"blocking", false}});
  }
  if (spec.only_data) {
    problems.push_back(
        {{"message", "the cluster was started only so that its files can be fetched, and runs no jobs"},
         {"remedy", "Run `muster resume` for jobs, or `muster pause`."},
         {"blocking", false}});
  }
  if (last_pass.short_of_money) {
    problems.push_back({{"message", "nodes are wanted that the budget cannot pay for"},
                        {"remedy", "Raise 'budget:' in the cluster file and run `muster up`."},
                        {"blocking", false}});
  }
  if (last_pass.deferred > 0) {
    problems.push_back(
        {{"message", fmt::format("the scheduler has no room for the last {} of the groups while jobs run",
                                 counted(static_cast<std::int64_t>(last_pass.deferred), "node"))},
         {"remedy", "They are added the next time that no job is running."},
         {"blocking", false}});
  }
  const auto review = [&](const Group& group) {
    const auto missing = group.min - ready[group.name];
    if (missing > 0) waiting_for.push_back(counted(missing, group.name + " node"));
    if (const auto& state = health[group.name]; state.failures > 0) {
      problems.push_back(
          {{"message", control::describe_problem(group.name, state, now)},
           {"remedy",
            fmt::format("Read `muster logs {}`, correct the cause and run `muster up`.", state.failed_node)},
           {"blocking", missing > 0}});
    }
    if (missing > 0 && existing[group.name] < group.min && last_pass.short_of_money &&
        !is_standing(role_of(group.name))) {
      problems.push_back(
          {{"message", fmt::format("the budget cannot pay for the min of group {}", group.name)},
           {"remedy", "Raise 'budget:' or lower 'min:', and run `muster up`."},
           {"blocking", true}});
    }
  };
  for (const auto& group : spec.standing_groups()) {
    // Files can be fetched from as many servers as a mount needs.
    if (!spec.only_data || !serves_storage(role_of(group.name))) review(group);
  }
  if (const auto mounting = cluster.boot.mounting(); !mounting.done) {
    waiting_for.emplace_back("the file systems");
    if (!mounting.problem.empty()) {
      problems.push_back(
          {{"message", printable(mounting.problem)},
           {"remedy", "Correct the cause, or 'storage:' in the cluster file, and run `muster up`."},
           {"blocking", true}});
    }
  }
  if (const auto unhealed = unhealed_files(cluster, nodes); unhealed > 0) {
    problems.push_back(
        {{"message", fmt::format("a storage server has yet to catch up on {}", counted(unhealed, "file"))},
         {"remedy", "It does so by itself. Until then, those files cannot spare a second server."},
         {"blocking", false}});
  }
  std::ranges::for_each(spec.builders(), review);
  for (const auto& group : spec.groups) {
    if (!spec.only_data) review(group);
    groups.push_back({{"name", group.name},
                      {"shape", shape_of(group)},
                      {"cpus", group.cpus},
                      {"memory_bytes", group.memory},
                      {"gpus", group.hardware.gpus},
                      {"type", or_null(group.type)},
                      {"features", group.features},
                      {"usd_per_hour", in_dollars(group.rates.usual)},
                      {"min", group.min},
                      {"max", group.max},
                      {"nodes", existing[group.name]}});
  }
  return {{"waiting_for", waiting_for},
          {"groups", groups},
          {"automatic", spec.automatic},
          {"budget", control::budget_view(cluster.store, now)},
          {"jobs", counts_view(cluster.store.count_jobs(std::nullopt))},
          {"problems", problems}};
}

}  // namespace

Json counts_view(const std::map<JobState, int>& counts) {
  auto view = Json::object();
  for (const auto& [state, count] : counts) view[name_of(state)] = count;
  return view;
}

Json status_view(control::Cluster& cluster, const control::NodeReconciler::Outcome& last_pass) {
  const auto spec = cluster.store.spec();
  auto nodes = existing_nodes(cluster.store);
  std::ranges::sort(nodes, {}, [](const Node& node) {
    return std::tuple(node.role, std::string_view(node.group), number_of(node.name));
  });
  auto view = summary_view(cluster, spec, nodes, last_pass);
  view.update({{"name", spec.name}, {"provider", spec.provider}, {"state", "running"}});
  auto& all = view["nodes"];
  all.emplace_back(head_view()).update({{"name", "head"}, {"address", cluster.provider.head_address()}});
  for (const auto& node : nodes) {
    auto& each = all.emplace_back(node_view(node));
    each["name"] = node.name, each["address"] = node.address, each["machine"] = node.machine;
    each["why"] = control::why_up(node, spec, cluster.now());
  }
  return view;
}

Picture live_view(control::Cluster& cluster, const control::NodeReconciler::Outcome& last_pass,
                  control::Gauges& gauges) {
  // Reasons count down, so with many nodes they would be most of what is sent.
  constexpr std::size_t most_with_reasons = 200;
  const auto job_changes = cluster.store.job_changes("");
  const auto spec = cluster.store.spec();
  const auto nodes = existing_nodes(cluster.store);
  auto parts = summary_view(cluster, spec, nodes, last_pass);
  const auto disk = cluster.boot.disks().at(0);
  parts["storage"] = {{"size_bytes", disk.size}, {"free_bytes", disk.free}, {"others", Json::array()}};
  for (const auto& files : spec.file_systems) parts["storage"]["others"].push_back(files.path);
  parts["job_changes"] = job_changes;

  Picture picture;
  for (const auto& [name, part] : parts.items()) picture.parts[name] = dump(part);
  auto usages = gauges.look(cluster);
  const auto add = [&](const std::string& name, const std::string& machine, Json view) {
    const auto& usage = usages[machine];
    view["cpu"] = usage.cpu, view["memory"] = usage.memory, view["disk"] = usage.disk;
    picture.nodes[name] = dump(view);
  };
  add("head", "head", head_view());
  for (const auto& node : nodes) {
    auto view = node_view(node);
    if (nodes.size() < most_with_reasons) view["why"] = control::why_up(node, spec, cluster.now());
    add(node.name, node.machine, std::move(view));
  }
  return picture;
}

Json census_view(const std::vector<Census>& changes, Time from, Duration step, int steps) {
  auto view = Json::array();
  Census present;
  for (auto next = changes.begin(); std::ssize(view) < steps; from += step) {
    auto fullest = present;
    for (; next != changes.end() && next->time < from + step; ++next) {
      present = *next;
      if (next->time <= from ||
          std::pair(present.all(), present.busy) >= std::pair(fullest.all(), fullest.busy))
        fullest = present;
    }
    view.push_back({{"time", from},
                    {"starting", fullest.starting},
                    {"busy", fullest.busy},
                    {"idle", fullest.idle},
                    {"stopping", fullest.stopping}});
  }
  return {{"step_s", step}, {"steps", view}};
}

std::string key_id(const std::string& key) { return digest(split(key, " ").at(1)); }

Json person_view(const Roster& roster, const std::string& user, Time now) {
  const auto& person = roster.people.at(user);
  auto keys = Json::array(), tokens = Json::array(), identities = Json::array(), projects = Json::array();
  for (const auto& key : person.keys) {
    const auto words = split(key, " ");
    keys.push_back({{"id", key_id(key)},
                    {"type", words[0]},
                    {"comment", fmt::format("{}", fmt::join(words.begin() + 2, words.end(), " "))}});
  }
  for (const auto& [id, token] : person.tokens)
    tokens.push_back(
        {{"id", id}, {"name", token.name}, {"created", token.created}, {"expires", token.expires}});
  for (const auto& [identity, label] : person.identities)
    identities.push_back({{"id", digest(identity)}, {"label", label}});
  for (const auto& entry : roster.projects_of(user)) projects.push_back(entry.first);
  const bool can_get_in =
      user == roster.owner || !person.password.empty() || !keys.empty() || !identities.empty();
  return {{"user", user},
          {"name", person.name},
          {"email", person.email},
          {"role", person.admin ? "admin" : "member"},
          {"owner", user == roster.owner},
          {"state", person.leaving                                 ? "leaving"
                    : person.removed                               ? "removed"
                    : can_get_in                                   ? "active"
                    : person.is_invited_by(person.invitation, now) ? "invited"
                                                                   : "new"},
          {"added", person.added},
          {"password", !person.password.empty()},
          {"invited", person.is_invited_by(person.invitation, now)},
          {"keys", keys},
          {"tokens", tokens},
          {"identities", identities},
          {"projects", projects}};
}

Json jobs_view(const std::vector<Job>& jobs) {
  auto view = Json::array();
  for (const auto& job : jobs) {
    const bool waiting = job.state == JobState::waiting;
    auto& each = view.emplace_back();
    each["id"] = job.label;
    each["name"] = job.name;
    each["user"] = job.owner;
    each["state"] = job.state;
    each["tasks"] = job.tasks;
    each["waits_for"] = waiting && job.wait != Wait::none ? Json(job.wait) : Json();
    each["exit_code"] = job.exit_code;
    each["nodes"] = job.nodes;
    each["submitted"] = job.submitted;
    each["started"] = waiting ? Json() : Json(job.started);
    each["finished"] = job.finished;
    each["time_limit_s"] = job.time_limit;
    each["folder"] = job.folder;
    each["output"] = or_null(job.output);
    each["errors"] = or_null(job.errors);
    each["restartable"] = job.restartable;
    each["restarts"] = job.restarts;
  }
  return view;
}

}  // namespace muster::api
