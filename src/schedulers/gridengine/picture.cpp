#include "schedulers/gridengine/picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "schedulers/gridengine/placement.h"

namespace muster::gridengine {
namespace {

/// A ticket is written a moment after its job is in the queue.
constexpr Duration ticket_delay = 5s;

class Painter {
 public:
  Painter(const Listing& listing, const Knowledge& knowledge)
      : listing_(listing), known_(knowledge), placement_(place_hosts(listing, knowledge)) {}

  Picture paint() && {
    for (const auto& [host, state] : listing_.hosts) {
      // One that has yet to report looks just like one that has stopped.
      picture_.slots[host] = {.power = state.contains('u') ? Slot::Power::wanted : Slot::Power::on,
                              .drained = state.find_first_of("dDEsSC") != std::string::npos,
                              .reason = state.contains('E') ? "a job could not be started on it" : ""};
    }
    std::vector<const Entry*> waiting;
    for (const auto& entry : listing_.entries)
      entry.hosts.empty() ? waiting.push_back(&entry) : add_running(entry);
    std::ranges::stable_sort(waiting, {}, [](const Entry* entry) { return entry->number; });
    for (const auto* entry : waiting) add_waiting(*entry);
    for (auto& [number, rest] : rests_) {
      std::ranges::sort(rest.tasks);
      rest.report.label = fmt::format("{}_[{}]", number, compress_tasks(rest.tasks, ticket_of(number).shift));
      rest.report.tasks = static_cast<int>(rest.tasks.size());
      picture_.queue.push_back(std::move(rest.report));
    }
    return std::move(picture_);
  }

 private:
  struct Rest {
    JobReport report;
    std::vector<int> tasks;
  };

  static Placement place_hosts(const Listing& listing, const Knowledge& known) {
    std::set<std::string> ready, expected = known.expected, unusable = known.outdated;
    for (const auto& [host, state] : listing.hosts) {
      (state.find_first_of("dDEsSC") != std::string::npos ? unusable
       : state.contains('u')                              ? expected
                                                          : ready)
          .insert(host);
    }
    for (const auto& entry : listing.entries) {
      for (const auto& host : entry.hosts | std::views::keys) {
        if (!ready.contains(host)) unusable.insert(host);
      }
    }
    return {known.groups, ready, expected, unusable};
  }

  const Ticket& ticket_of(std::int64_t number) const {
    static const Ticket none;
    const auto found = known_.tickets.find(number);
    return found == known_.tickets.end() ? none : found->second;
  }

  Restraint restraint_of(std::int64_t number) const {
    const auto found = known_.restraints.find(number);
    return found != known_.restraints.end() ? found->second
                                            : Restraint{ticket_of(number).begin, ticket_of(number).throttle};
  }

  JobReport report(const Entry& entry, int task) const {
    auto job = report_of(entry.number, task, ticket_of(entry.number),
                         entry.hosts.empty() ? "" : entry.hosts.begin()->first);
    if (job.name.empty()) job.name = entry.name;
    job.owner = entry.owner;
    job.submitted = entry.time;
    job.cpus = entry.demand.slots;
    if (entry.demand.memory > 0)
      job.memory = format_bytes(std::min(entry.demand.memory, INT64_MAX / job.cpus) * job.cpus);
    return job;
  }

  void add_running(const Entry& entry) {
    auto job = report(entry, entry.tasks[0]);
    job.state = entry.has("dsS") ? JobState::finishing : JobState::running;
    job.started = entry.time;
    for (const auto& [host, slots] : entry.hosts) {
      job.nodes.push_back(host);
      placement_.occupy(host, slots, entry.demand);
      auto& slot = picture_.slots[host];
      slot.load =
          std::max(slot.load, job.state == JobState::running ? Slot::Load::busy : Slot::Load::finishing);
      if (slot.power == Slot::Power::wanted)
        slot = {Slot::Power::on, slot.load, slot.drained, true, "it stopped answering"};
    }
    started_[entry.number] += 1;
    picture_.queue.push_back(std::move(job));
  }

  /// What keeps it from nodes, other than a lack of them.
  void find_obstacle(const Entry& entry, JobReport& job) const {
    const auto rests = known_.resting.find(job.key);
    const auto begin =
        std::max(restraint_of(entry.number).begin, rests == known_.resting.end() ? Time{} : rests->second);
    if (entry.has("E")) {
      job.wait = Wait::other;
      job.detail = "error";
    } else if (known_.barred.contains(entry.owner)) {
      job.wait = Wait::hold;
    } else if (entry.has("h")) {
      job.wait = known_.unstaged.contains(entry.number) ? Wait::input
                 : entry.predecessors.empty()           ? Wait::hold
                                                        : Wait::dependency;
      if (job.wait == Wait::dependency) job.detail = listed(entry.predecessors);
    } else if (begin > known_.now) {
      job.wait = Wait::start_time;
      job.started = begin;
    } else if (!entry.demand.unknown.empty()) {
      job.wait = Wait::other;
      job.detail = "muster starts no node for " + printable(entry.demand.unknown);
    } else if (!placement_.could_hold(entry.demand)) {
      job.wait = Wait::no_fit;
    }
  }

  /// False if it has to wait.
  bool give_nodes(const Entry& entry, int task, JobReport& job) {
    const auto& ticket = ticket_of(entry.number);
    if (job.wait != Wait::none) return false;
    if (!known_.tickets.contains(entry.number) && !entry.demand.groups.empty() &&
        known_.now < entry.time + ticket_delay)
      return false;
    const int throttle = restraint_of(entry.number).throttle;
    const bool throttled = throttle > 0 && started_[entry.number] >= throttle;
    const auto nodes = throttled ? Strings{} : placement_.place(entry.demand);
    if (nodes.empty()) {
      job.wait = throttled ? Wait::array_limit : Wait::nodes;
      return false;
    }
    started_[entry.number] += 1;
    const auto is_off = [&](const std::string& name) {
      return !picture_.slots.contains(name) || picture_.slots.at(name).power != Slot::Power::on;
    };
    if (std::ranges::none_of(nodes, is_off)) return true;  // Grid Engine is about to start it
    job.state = JobState::starting;
    for (const auto& name : nodes) {
      auto& slot = picture_.slots.try_emplace(name, Slot{.power = Slot::Power::wanted}).first->second;
      slot.load = Slot::Load::busy;
      if (slot.job.empty()) slot.job = report_of(entry.number, task, ticket, "").label;
      if (job.nodes.empty() || job.nodes.back() != name) job.nodes.push_back(name);
    }
    return true;
  }

  /// A task that has had a key of its own keeps it. The others are reported together, under the array's.
  void add_waiting(const Entry& entry) {
    auto rest = report(entry, 0);
    find_obstacle(entry, rest);
    bool all_placed = true;
    std::vector<int> tasks;
    for (const int task : entry.tasks) {
      if (task == 0 || entry.has("R") || known_.listed.contains(key_of(entry.number, task))) {
        auto job = report(entry, task);
        find_obstacle(entry, job);
        give_nodes(entry, task, job);
        picture_.queue.push_back(std::move(job));
      } else {
        tasks.push_back(task);
        all_placed = all_placed && give_nodes(entry, task, rest);
      }
    }
    if (tasks.empty()) return;
    if (!all_placed) {
      rest.state = JobState::waiting;
      rest.nodes.clear();
    }
    rest.output.clear();
    rest.errors.clear();
    rests_.try_emplace(entry.number, Rest{rest, {}}).first->second.tasks.append_range(tasks);
  }

  const Listing& listing_;
  const Knowledge& known_;
  Placement placement_;
  Picture picture_;
  std::map<std::int64_t, int> started_;
  std::map<std::int64_t, Rest> rests_;
};

}  // namespace

Picture picture_of(const Listing& listing, const Knowledge& knowledge) {
  return Painter(listing, knowledge).paint();
}

}  // namespace muster::gridengine
