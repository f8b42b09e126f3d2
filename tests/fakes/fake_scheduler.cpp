#include "fakes/fake_scheduler.h"

#include <algorithm>

namespace muster::fakes {

using Power = Slot::Power;

namespace {

bool in_use(const Slot& slot) { return slot.power != Power::off || slot.drained || slot.down; }

}  // namespace

void FakeScheduler::call() {
  world_.maybe_kill();
  if (world_.fault(100)) throw unavailable("the scheduler timed out");
  for (auto& task : tasks) place(task);
}

Scheduler::Defined FakeScheduler::define(const std::vector<Group>& groups, bool /*choose*/) {
  call();
  std::map<std::string, std::string> wanted;
  for (const auto& group : groups) {
    for (int number = 1; number <= group.max; ++number) wanted[group.node_name(number)] = group.recipe();
  }
  const auto current = [&](const auto& entry) {
    return wanted.contains(entry.first) && wanted[entry.first] == entry.second.recipe;
  };
  std::erase_if(places, [&](const auto& entry) {
    const auto power = entry.second.slot.power;
    return !current(entry) && power != Power::on && power != Power::wanted;
  });
  world_.maybe_kill();
  for (const auto& [name, recipe] : wanted) places.try_emplace(name, Place{.recipe = recipe});
  Strings outdated;
  for (const auto& entry : places) {
    if (!current(entry)) outdated.push_back(entry.first);
  }
  return {outdated};
}

Slots FakeScheduler::slots() {
  call();
  for (auto& task : tasks) {
    auto& job = task.report;
    const auto on = [&](const auto& node) { return places.at(node).slot.power == Power::on; };
    if (job.state != JobState::starting || !std::ranges::all_of(job.nodes, on)) continue;
    job.state = JobState::running;
    job.started = world_.now;
    for (const auto& node : job.nodes) task.machines.push_back(places.at(node).machine);
    changed_ = true;
  }
  Slots result;
  for (const auto& [name, place] : places) {
    if (in_use(place.slot)) result[name] = place.slot;
  }
  return result;
}

void FakeScheduler::drain(const Strings& nodes) {
  call();
  for (const auto& node : nodes) places.at(node).slot.drained = true;
  world_.maybe_kill();
}

void FakeScheduler::evict(const Strings& nodes) {
  call();
  for (const auto& node : nodes) {
    const int job = places.at(node).job;
    if (job < 0 || tasks.at(job).report.state != JobState::running) continue;
    auto& task = tasks.at(job);
    // Another of its nodes may have crashed at the same moment.
    const auto crashed = [&](const auto& other) { return other != node && !working(places.at(other)); };
    task.crashes += std::ranges::any_of(task.report.nodes, crashed) ? 1 : 0;
    finish(task, JobState::node_lost);
  }
}

void FakeScheduler::reset(const Strings& nodes) {
  call();
  for (const auto& node : nodes) {
    auto& place = places.at(node);
    if (place.slot.power != Power::stopping) {
      lose(place);
      world_.maybe_kill();
      place = {.recipe = place.recipe, .slot = {.power = Power::stopping}, .since = world_.now};
    } else if (world_.now > place.since) {
      place = {.recipe = place.recipe};
    }
  }
}

std::string FakeScheduler::submit(const Submission& submission) {
  const auto key = std::to_string(tasks.size() + 1);
  Task task{.report = {.key = key,
                       .label = key,
                       .batch = key,
                       .name = submission.request.name,
                       .owner = submission.owner,
                       .submitted = world_.now,
                       .output = "out",
                       .restartable = true}};
  const auto words = split(submission.script, " ");
  const int number = std::stoi(std::string(words.at(1)));
  words[0] == "sleep" ? void(task.length = 1s * number) : void(task.exit_code = number);
  for (const auto& option : submission.options)
    option[1] == 'N' ? void(task.width = std::stoi(option.substr(2))) : void(task.group = option.substr(2));
  if (task.width > std::ssize(places)) throw input_error("no group can ever fit this job");
  tasks.push_back(task);
  changed_ = true;
  return key;
}

void FakeScheduler::cancel(const std::string& label) {
  if (auto& task = tasks.at(std::stoul(label) - 1); !ended(task.report.state))
    finish(task, JobState::cancelled);
}

std::vector<JobReport> FakeScheduler::queue() {
  call();
  changed_ = tick();
  std::vector<JobReport> open;
  for (const auto& task : tasks) {
    if (!ended(task.report.state)) open.push_back(task.report);
  }
  return open;
}

Scheduler::Endings FakeScheduler::endings(const std::string& cursor) {
  call();
  return {{endings_.begin() + parse_integer(cursor).value_or(0), endings_.end()},
          std::to_string(endings_.size())};
}

void FakeScheduler::restart_after(const JobReport& job, Duration delay) {
  call();
  auto& task = tasks.at(std::stoul(job.key) - 1);
  on_hasten(task);
  task.eligible = world_.now + std::max<Duration>(delay, 2s);
  world_.maybe_kill();
}

void FakeScheduler::join(const std::string& node, const std::string& machine) {
  const auto place = places.find(node);
  if (place == places.end() || place->second.slot.power > Power::wanted) return;
  place->second.slot.power = Power::on;
  place->second.machine = machine;
  place->second.since = world_.now;
  changed_ = true;
}

bool FakeScheduler::working(const Place& place) const {
  return !place.hung && provider_.alive(place.machine);
}

void FakeScheduler::finish(Task& task, JobState outcome) {
  auto& job = task.report;
  job.state = outcome;
  job.finished = world_.now;
  if (outcome <= JobState::failed) job.exit_code = task.exit_code;
  endings_.push_back(job);
  for (const auto& node : job.nodes) {
    places.at(node).job = -1;
    places.at(node).slot.load = Slot::Load::empty;
  }
  changed_ = true;
  if (outcome != JobState::node_lost) return;
  job.state = JobState::waiting;
  job.nodes.clear();
  job.started = job.finished = std::nullopt;
  job.restarts += 1;
  task.eligible = world_.now + 2min;
}

void FakeScheduler::lose(Place& place) {
  place.slot.down = true;
  changed_ = true;
  if (place.job < 0) return;
  auto& task = tasks.at(place.job);
  task.crashes += place.slot.power == Power::on ? 1 : 0;
  finish(task, JobState::node_lost);
}

void FakeScheduler::place(Task& task) {
  auto& job = task.report;
  if (job.state != JobState::waiting || world_.now < task.eligible) return;
  Strings free;
  for (const auto power : {Power::on, Power::wanted, Power::off}) {
    for (const auto& [name, each] : places) {
      const bool usable = each.slot.power == power && each.job < 0 && !each.slot.drained && !each.slot.down;
      if (usable && (task.group.empty() || group_of(name) == task.group)) free.push_back(name);
    }
  }
  if (std::ssize(free) < task.width) return;
  job.nodes.assign(free.begin(), free.begin() + task.width);
  job.state = JobState::starting;
  job.started = world_.now;
  task.machines.clear();
  for (const auto& node : job.nodes) {
    auto& chosen = places.at(node);
    chosen.job = std::stoi(job.key) - 1;
    chosen.slot.load = Slot::Load::busy;
    chosen.slot.job = job.label;
    if (chosen.slot.power == Power::off) chosen.slot.power = Power::wanted;
  }
  changed_ = true;
}

bool FakeScheduler::tick() {
  for (auto& [name, each] : places) {
    if (each.slot.power != Power::on || each.slot.down) continue;
    if (working(each)) each.since = world_.now;
    if (world_.now >= each.since + 40s) lose(each);
  }
  for (auto& task : tasks) {
    const auto& job = task.report;
    const auto works = [&](const auto& node) { return working(places.at(node)); };
    if (job.state == JobState::running && world_.now >= job.started.value_or(Time{}) + task.length &&
        std::ranges::all_of(job.nodes, works)) {
      task.completions += 1;
      finish(task, task.exit_code == 0 ? JobState::completed : JobState::failed);
    }
    place(task);
  }
  return std::exchange(changed_, false);
}

}  // namespace muster::fakes
