#include "control/stager.h"

#include <fmt/format.h>

#include <algorithm>

#include "control/logged.h"

namespace muster::control {
namespace {

constexpr std::size_t copies_at_once = 8;

bool is_open(Store& store, const std::string& label) {
  return std::ranges::any_of(store.count_jobs(label), [](const auto& entry) { return !ended(entry.first); });
}

}  // namespace

bool is_fetching(Store& store, const Staging& staging) {
  return staging.phase == Staging::Phase::input &&
         std::ranges::none_of(staging.after, [&](const auto& other) { return is_open(store, other); });
}

void cancel_output(Store& store, const std::string& batch) {
  store.transaction([&] {
    auto staging = store.staging(batch);
    if (!staging || staging->phase != Staging::Phase::output) return;
    staging->phase = Staging::Phase::failed;
    staging->problem = "the copying of its output was cancelled";
    store.save(*staging);
  });
}

void Stager::copy(Staging staging, const Job& job, const std::stop_token& stop) {
  using Phase = Staging::Phase;
  auto& store = cluster_.store;
  const auto began_as = staging.phase;
  const bool inward = began_as == Phase::input;
  Strings problems;
  for (const auto& transfer : read_transfers(staging.lines)) {
    // Whatever output there is should be saved, but a job without a part of its input will not run.
    if (transfer.inward != inward || stop.stop_requested() || (inward && !problems.empty())) continue;
    try {
      cluster_.delivery.copy(transfer, {job.owner, staging.folder, job.batch, store.spec().staging_allow},
                             stop);
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  }
  staging.phase = !problems.empty() ? Phase::failed : inward ? Phase::job : Phase::done;
  if (!problems.empty())
    staging.problem =
        fmt::format("its {} could not be copied: {}", inward ? "input" : "output", listed(problems, 3));
  if (stop.stop_requested()) return;
  store.transaction([&] {
    if (store.staging(staging.batch).value_or(Staging{}).phase == began_as) store.save(staging);
  });
}

void Stager::pass() {
  auto& store = cluster_.store;
  // Before the listing, which then has what these have stored.
  std::erase_if(workers_, [](const auto& entry) { return entry.second.done.load(); });
  auto due = store.due_stagings();
  for (auto& staging : due) {
    if (staging.phase != Staging::Phase::input || is_open(store, staging.batch)) continue;
    staging.phase = Staging::Phase::done;  // it was cancelled
    store.transaction([&] { store.save(staging); });
  }
  std::erase_if(due, [](const Staging& staging) { return staging.phase == Staging::Phase::done; });
  std::erase_if(workers_,
                [&](const auto& entry) { return !std::ranges::contains(due, entry.first, &Staging::batch); });
  for (const auto& staging : due) {
    if (workers_.size() == copies_at_once) return;
    const auto job = store.jobs_called(staging.batch, 1).at(0);
    if (workers_.contains(staging.batch) ||
        (staging.phase == Staging::Phase::input && !is_fetching(store, staging)))
      continue;
    auto& worker = workers_[staging.batch];
    worker.thread = std::jthread([this, staging, job, &worker](const std::stop_token& stop) {
      if (!logged([&] { copy(staging, job, stop); })) std::this_thread::sleep_for(5s);
      worker.done = true;
      finished_();
    });
  }
}

}  // namespace muster::control
