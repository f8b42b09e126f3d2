#include "sim/replay.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <tuple>

namespace muster::sim {
namespace {

/// Nodes that are alike, so that a job of 100,000 nodes is no more work than a job of one.
struct Batch {
  std::int64_t nodes = 0;
  Time launched{};
  Time time{};             ///< in `held_`, since when they are idle; in `spare_`, when they are released
  std::int64_t level = 0;  ///< in `held_`, how many nodes were busy just before the deepest was freed
};

struct Running {
  Time end{};
  std::int64_t number = 0;
  std::vector<Batch> batches{};  ///< in the order in which it took them

  bool operator>(const Running& other) const {
    return std::tie(end, number) > std::tie(other.end, other.number);
  }
};

double node_ms(std::int64_t nodes, Duration time) {
  return static_cast<double>(nodes) * static_cast<double>(time.count());
}

class Replay {
 public:
  explicit Replay(const policy::IdleRule& rule) : rule_(rule) {}

  void arrive(const Arrival& job) {
    advance(job.submitted);
    Running running{.number = outcome_.jobs++};
    auto missing = job.nodes;
    const auto take = [&](auto& stack) {
      auto& top = stack.back();
      const auto taken = std::min(missing, top.nodes);
      running.batches.push_back({taken, top.launched});
      missing -= taken;
      top.nodes -= taken;
      if (top.nodes == 0) stack.pop_back();
    };
    while (missing > 0 && !held_.empty()) take(held_);
    while (missing > 0 && !spare_.empty()) {
      spare_.back().time <= now_ ? bill_top_spare() : take(spare_);
    }
    if (missing > 0) {
      running.batches.push_back({missing, now_});
      outcome_.launches += missing;
      outcome_.waited += 1;
    }
    if (!rule_.fixed) demand_.taken(job.nodes, missing > 0, rule_.boot, now_);
    busy_ += job.nodes;
    busy_ms_ += node_ms(job.nodes, job.run);
    running.end = now_ + (missing > 0 ? rule_.boot : 0s) + job.run;
    running_.push_back(std::move(running));
    std::ranges::push_heap(running_, std::greater{});
  }

  Outcome finish() && {
    advance(Time::max());
    while (!spare_.empty()) bill_top_spare();
    outcome_.busy_node_s = busy_ms_ / 1000;
    outcome_.billed_node_s = billed_ms_ / 1000;
    if (outcome_.jobs > 0)
      outcome_.mean_wait_s = node_ms(outcome_.waited, rule_.boot) / 1000 / static_cast<double>(outcome_.jobs);
    return outcome_;
  }

 private:
  void advance(Time time) {
    while (!running_.empty() && running_.front().end <= time) {
      std::ranges::pop_heap(running_, std::greater{});
      end_holds(running_.back().end);
      free(running_.back());
      running_.pop_back();
    }
    end_holds(time);
  }

  /// The node that the job took first goes back on top.
  void free(Running& job) {
    const auto before = busy_;
    for (; !job.batches.empty(); job.batches.pop_back()) {
      Batch batch{job.batches.back().nodes, job.batches.back().launched, now_, busy_};
      busy_ -= batch.nodes;
      // Past their first minute, nodes billed by the second differ only in what they have cost so far.
      // Billing that now lets them merge; otherwise large jobs would be made of ever smaller batches.
      if (const auto young = now_ - billed_time(0s, Billing::second);
          rule_.billing == Billing::second && batch.launched < young) {
        billed_ms_ += node_ms(batch.nodes, young - batch.launched);
        batch.launched = young;
      }
      if (batch.level < before && held_.back().launched == batch.launched) {
        held_.back().nodes += batch.nodes;
      } else {
        held_.push_back(batch);
      }
    }
    if (!rule_.fixed) demand_.freed(before - busy_, now_);
  }

  /// Goes on to `time`, before which no job comes or ends. Holds end from the bottom of the stack up.
  void end_holds(Time time) {
    while (!held_.empty()) {
      auto& bottom = held_.front();
      const auto depth = bottom.level - busy_ - 1;
      const auto hold = policy::hold(rule_, demand_, depth);
      const auto until = std::max(now_, bottom.time + hold.limit);
      if (until > time) break;
      now_ = until;
      const auto nodes = std::min(bottom.nodes, depth - hold.first_depth + 1);
      spare_.push_back({nodes, bottom.launched, policy::release_time(rule_, bottom.launched, until)});
      if (spare_.back().time <= time) bill_top_spare();
      bottom.nodes -= nodes;
      bottom.level -= nodes;
      if (bottom.nodes == 0) held_.pop_front();
    }
    now_ = time;
  }

  void bill_top_spare() {
    const auto& batch = spare_.back();
    billed_ms_ += node_ms(batch.nodes, billed_time(batch.time - batch.launched, rule_.billing));
    spare_.pop_back();
  }

  policy::IdleRule rule_;
  policy::Demand demand_;
  Time now_{};
  std::int64_t busy_ = 0;         ///< nodes that have a job, started or not
  std::vector<Running> running_;  ///< a heap
  /// The stack of idle nodes is `held_` on top of `spare_`. The spare ones are past their hold, and are not
  /// released in order, so each is only billed when a job looks for it.
  std::deque<Batch> held_;
  std::vector<Batch> spare_;
  double busy_ms_ = 0;
  double billed_ms_ = 0;
  Outcome outcome_;
};

}  // namespace

Outcome replay(const std::vector<Arrival>& jobs, const policy::IdleRule& rule) {
  Replay run(rule);
  for (const auto& job : jobs) run.arrive(job);
  return std::move(run).finish();
}

}  // namespace muster::sim
