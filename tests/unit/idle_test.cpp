#include "policy/idle.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <tuple>

namespace muster::policy {
namespace {

constexpr IdleRule automatic{.boot = 42s};

/// Jobs of `nodes` nodes, each `gap` after the last has ended. They wait if the policy has let a node go.
class Routine {
 public:
  /// Returns how many waited.
  int run(int jobs, std::int64_t nodes, Duration gap) {
    int waits = 0;
    for (int job = 0; job < jobs; ++job) {
      const bool waited = demand.jobs() == 0 || limit(nodes - 1) <= gap;
      waits += waited ? 1 : 0;
      demand.taken(nodes, waited, automatic.boot, now += gap);
      demand.freed(nodes, now += 1min);
    }
    return waits;
  }

  Duration limit(std::int64_t depth) const { return hold(automatic, demand, depth).limit; }

  Demand demand;
  Time now{1000h};
};

TEST(Idle, WithoutHistoryEveryNodeWaitsForTheNextCommand) {
  Routine routine;
  routine.run(1, 500, 0s);
  EXPECT_EQ(routine.limit(0), 10s);
  EXPECT_EQ(routine.limit(499), 10s);
}

TEST(Idle, WhereJobsNeverComeBackOnlyAFewNodesWaitAtAll) {
  Routine routine;
  routine.run(100, 500, 2h);
  EXPECT_EQ(routine.limit(3), 10s);
  EXPECT_EQ(routine.limit(4), 0s);
}

TEST(Idle, ItLearnsARhythmInAFewJobsAndKeepsNodesNoLongerThanThat) {
  Routine routine;
  EXPECT_LE(routine.run(200, 8, 100s), 6);
  EXPECT_EQ(routine.limit(7), 2min);
}

TEST(Idle, ItKeepsOnlyAsManyNodesAsComeToBeUsed) {
  Routine routine;
  for (int round = 0; round < 30; ++round) {
    routine.run(1, 1000, 3h);
    routine.run(10, 2, 40s);
  }
  routine.run(1, 1000, 3h);
  EXPECT_EQ(routine.limit(1), 45s);
  EXPECT_EQ(routine.limit(999), 0s);
}

TEST(Idle, ItForgetsARhythmThatHasStopped) {
  Routine routine;
  routine.run(200, 8, 4min);
  routine.run(200, 8, 15min);
  EXPECT_EQ(routine.limit(7), 0s);
}

TEST(Idle, ByTheHourANodeGoesShortlyBeforeItsPaidHourEnds) {
  const IdleRule hourly{.billing = Billing::hour};
  const Time launched{1000h};
  const auto released = [&](Duration idle_from) {
    return release_time(hourly, launched, launched + idle_from + hold(hourly, {}, 0).limit) - launched;
  };
  EXPECT_EQ(released(1min), 58min);
  EXPECT_EQ(released(59min), 59min);
  EXPECT_EQ(released(61min), 118min);
}

TEST(Idle, WhateverHappensHoldsAreBoundedAndStoringChangesNothing) {
  EXPECT_TRUE(rc::check([] {
    const auto events = *rc::gen::container<std::vector<std::tuple<int, int, int>>>(
        rc::gen::tuple(rc::gen::inRange(0, 3), rc::gen::inRange(1, 40),
                       rc::gen::inRange(-5'000, 400'000)));  // a clock can be set back
    Demand kept;
    std::string stored;
    Time now{1000h};
    for (const auto& [kind, nodes, later] : events) {
      now += Duration(later);
      Demand read(stored);
      for (auto* demand : {&kept, &read})
        kind == 0 ? demand->freed(nodes, now) : demand->taken(nodes / 4 + 1, kind == 1, 42s, now);
      stored = read.text();
      RC_ASSERT(hold(automatic, read, nodes - 1).limit <= longest_idle(automatic, read));
      RC_ASSERT(longest_idle(automatic, read) <= 20min);
    }
    RC_ASSERT(Demand(stored).text() == kept.text());
  }));
}

TEST(Idle, ADamagedMemoryIsAnEmptyOne) {
  Routine routine;
  routine.run(20, 3, 1min);
  const auto text = routine.demand.text();
  EXPECT_EQ(Demand(text).jobs(), 20);
  for (const auto& damaged : {text.substr(0, text.size() / 2), text + "1 ", "x" + text})
    EXPECT_EQ(Demand(damaged).text(), Demand().text());
}

}  // namespace
}  // namespace muster::policy
