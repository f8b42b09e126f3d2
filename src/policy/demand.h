#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace muster::policy {

/// Learns from one group's past how long its idle nodes are worth keeping.
///
/// It follows the stack of idle nodes that the group would have if each were kept for `longest`, the most
/// recently freed on top. For each depth, idle time and pace of arrivals it counts what nodes there have
/// cost, and how many jobs they would have spared a boot. That prices every shorter rule at once, without
/// trying any.
class Demand {
 public:
  static constexpr Duration longest = 20min;

  /// Idle nodes next to each other that share a limit.
  struct Band {
    std::int64_t first_depth = 0;
    Duration limit{};
  };

  Demand() = default;
  /// From `text()`. Anything else gives one that has learnt nothing.
  explicit Demand(std::string_view text);
  std::string text() const;

  /// Nodes have become idle.
  void freed(std::int64_t nodes, Time now);
  /// A job has taken this many nodes, idle or new. It `waited` if any was new.
  void taken(std::int64_t nodes, bool waited, Duration boot, Time now);

  /// For the idle node that has `depth` more recently freed ones above it.
  Band band(std::int64_t depth) const;
  /// Of any band, now or once more nodes are freed.
  Duration longest_limit() const;
  /// How many it has learnt from.
  std::int64_t jobs() const { return jobs_; }

 private:
  /// The limits to choose from, in seconds. Idle times are counted in the spans between them.
  static constexpr std::array steps{0, 2, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 300, 450, 600, 900, 1200};
  static constexpr std::size_t spans = steps.size() - 1;
  /// Values of `arrivals_` that divide one pace from the next.
  static constexpr std::array pace_bounds{0.25, 1.0, 4.0, 16.0, 64.0};
  static constexpr std::size_t paces = pace_bounds.size() + 1;

  struct Run {
    std::int64_t nodes = 0;
    std::size_t pace = 0;  ///< when it was freed
    Time since{};
    Time counted{};  ///< its cost is in the table up to here
  };

  struct Row {
    std::array<double, spans> cost{};  ///< node-seconds spent idle, less the boots that this spared
    std::array<double, spans> hits{};  ///< jobs that were spared a wait, by the deepest node that they took
    std::size_t step = 0;              ///< the chosen limit
  };

  /// Shelves 0 to n together hold at most 2^n nodes. A node only ever moves down: once a rule has released
  /// it, it does not come back when those above it are taken.
  struct Shelf {
    std::deque<Run> runs{};  ///< oldest first, and at least a second apart
    std::int64_t nodes = 0;
    std::array<Row, paces> rows{};

    void put(const Run& run);
    /// Takes nodes out of the run at either end, and counts what they have cost.
    Run remove(bool oldest, std::int64_t at_most, Time now);
    void count_cost(const Run& run, Time now);
  };

  static void each_number(auto& self, auto visit, auto visit_size);
  double arrivals(Time now) const;
  void expire(Time now);
  void replan(Duration boot);
  /// Chooses the steps that gain most if a spared wait is worth `price` node-seconds, and returns their hits.
  double plan(double price);

  std::vector<Shelf> shelves_;
  std::int64_t jobs_ = 0;
  std::int64_t planned_at_ = 0;  ///< in jobs
  double remembered_jobs_ = 0;   ///< fades as the tables do
  double debt_ = 0;              ///< how many more jobs have waited than is allowed
  double arrivals_ = 0;          ///< about those of the ten minutes up to `last_arrival_`
  Time last_arrival_{};
};

}  // namespace muster::policy
