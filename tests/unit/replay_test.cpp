#include "sim/replay.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/error.h"
#include "sim/swf.h"

namespace muster::sim {
namespace {

using policy::IdleRule;

/// The model one node and one second at a time, so it cannot look ahead.
class NaiveReplay {
 public:
  NaiveReplay(const std::vector<Arrival>& jobs, const IdleRule& rule) : rule_(rule) {
    for (auto job = jobs.begin(); job != jobs.end() || busy_ > 0 || !idle_.empty(); now_ += 1s) {
      // What falls due at the instant of an ending is decided by what was known before it.
      release();
      for (; !running_.empty() && running_.begin()->first == now_; running_.erase(running_.begin())) {
        const auto& launches = running_.begin()->second;
        for (auto i = launches.size(); i-- > 0;) idle_.push_back({launches[i], now_, busy_--});
        demand_.freed(std::ssize(launches), now_);
        release();
      }
      for (; job != jobs.end() && job->submitted == now_; ++job) {
        start(*job);
        release();
      }
    }
  }

  Duration billed{};
  std::int64_t waited = 0;

 private:
  struct Idle {
    Time launched, since;
    std::int64_t level;
    std::optional<Time> release{};
  };

  void release() {
    for (auto& node : idle_) {
      if (node.release) continue;
      if (node.since + policy::hold(rule_, demand_, node.level - busy_ - 1).limit > now_) break;
      node.release = policy::release_time(rule_, node.launched, now_);
    }
    std::erase_if(idle_, [&](const Idle& node) {
      if (node.release == now_) billed += billed_time(now_ - node.launched, rule_.billing);
      return node.release == now_;
    });
  }

  void start(const Arrival& job) {
    const bool waits = std::ssize(idle_) < job.nodes;
    std::vector<Time> launches;
    for (; std::ssize(launches) < job.nodes && !idle_.empty(); idle_.pop_back())
      launches.push_back(idle_.back().launched);
    launches.resize(job.nodes, now_);
    waited += waits ? 1 : 0;
    busy_ += job.nodes;
    demand_.taken(job.nodes, waits, rule_.boot, now_);
    running_.emplace(now_ + (waits ? rule_.boot : 0s) + job.run, launches);
  }

  IdleRule rule_;
  policy::Demand demand_;
  Time now_{};
  std::int64_t busy_ = 0;
  std::vector<Idle> idle_;
  std::multimap<Time, std::vector<Time>> running_;
};

/// On a coarse grid, so that many things happen at the same instant.
std::vector<Arrival> any_jobs() {
  std::vector<Arrival> jobs;
  Time from{};
  for (const auto& [gap, run, nodes] : *rc::gen::container<std::vector<std::tuple<int, int, int>>>(
           rc::gen::tuple(rc::gen::inRange(0, 16), rc::gen::inRange(1, 20), rc::gen::inRange(1, 9))))
    jobs.push_back({from += 5s * gap, 5s * run, nodes});
  return jobs;
}

IdleRule any_rule() {
  return {.fixed = *rc::gen::arbitrary<bool>() ? std::nullopt : std::optional(10s * *rc::gen::inRange(0, 20)),
          .billing = *rc::gen::inRange(0, 8) == 7 ? Billing::hour : Billing::second,
          .boot = 5s * *rc::gen::inRange(0, 12)};
}

TEST(Replay, AgreesWithANodeByNodeReference) {
  EXPECT_TRUE(rc::check([] {
    const auto jobs = any_jobs();
    const auto rule = any_rule();
    const auto outcome = replay(jobs, rule);
    const NaiveReplay naive(jobs, rule);
    RC_ASSERT(outcome.waited == naive.waited);
    RC_ASSERT(outcome.billed_node_s == static_cast<double>(naive.billed / 1s));
    RC_ASSERT(outcome.billed_node_s >= outcome.busy_node_s);
  }));
}

TEST(Replay, WhichNodesAreLeftDoesNotDependOnTheJobThatComesNext) {
  EXPECT_TRUE(rc::check([] {
    const auto past = any_jobs();
    const auto rule = any_rule();
    const Time next = (past.empty() ? Time{} : past.back().submitted) + 5s * *rc::gen::inRange(0, 60);
    const auto launches_for = [&](std::int64_t nodes, Duration run) {
      auto jobs = past;
      jobs.push_back({next, run, nodes});
      return replay(jobs, rule).launches - replay(past, rule).launches;
    };
    // Foresight would keep nothing for a job that waits in any case, and enough for a small one.
    const auto left = 5000 - launches_for(5000, 9h);
    const auto nodes = *rc::gen::inRange<std::int64_t>(1, 12);
    RC_ASSERT(left >= 0);
    RC_ASSERT(launches_for(nodes, 1s) == std::max<std::int64_t>(0, nodes - left));
  }));
}

TEST(Replay, WarmNodesAreBilledWhileTheyWaitForTheOthers) {
  const auto outcome = replay({{Time(0s), 100s, 1}, {Time(150s), 5s, 3}}, {.fixed = 30s, .boot = 20s});
  EXPECT_EQ(outcome.busy_node_s, 100 + 3 * 5);
  EXPECT_EQ(outcome.launches, 1 + 3);  // its time was up at the very instant
  const auto warm = replay({{Time(0s), 100s, 1}, {Time(149s), 5s, 3}}, {.fixed = 30s, .boot = 20s});
  EXPECT_EQ(warm.billed_node_s, (149 + 20 + 5 + 30) + 2 * 60);
  EXPECT_EQ(warm.mean_wait_s, 20);
}

TEST(Swf, ReadsWhatEditorsAndConvertersLeave) {
  const auto log = parse_swf(
      "\xef\xbb\xbf; Version: 2.2\r\n\r\n  1\t7.5 -1 10.25 9 -1 x\r\n2 0 0 0 4\n3 0 0 5 -1 -1 -1 4\n4 -1 0 5 "
      "1\n"
      "5 1e2 0 1 4",
      "log", 4);
  EXPECT_EQ(log.skipped, 3);
  EXPECT_THAT(log.jobs, testing::ElementsAre(testing::FieldsAre(Time(7500ms), 10'250ms, 3),
                                             testing::FieldsAre(Time(100s), 1s, 1)));
}

TEST(Swf, NamesTheLineThatIsNoRecord) {
  for (const auto& [line, complaint] : {std::pair{"1 2 3 4", "log:2: the processor count is missing"},
                                        {"1,2,3,4,5", "log:2: the job number '1,2,3,4,5' is not a number"},
                                        {"1 nan 3 4 5", "log:2: the submit time 'nan' is out of range"},
                                        {"1 2 3 1e30 5", "log:2: the run time '1e30' is out of range"}}) {
    const auto text = std::string(";\n") + line;
    EXPECT_THAT([&] { parse_swf(text, "log", 1); }, testing::ThrowsMessage<Error>(complaint));
  }
}

TEST(Swf, TheSizeLimitAlsoHoldsOnceItIsUnpacked) {
  using namespace std::string_view_literals;
  constexpr auto thousand_blank_lines =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xe3\xe2\x1a\x05\xa3"
      "\x60\x14\x0c\x77\x00\x00\x28\x06\x82\xee\xe8\x03\x00\x00"sv;
  EXPECT_THAT(parse_swf(thousand_blank_lines, "log", 1, 1000).jobs, testing::IsEmpty());
  EXPECT_THAT([&] { parse_swf(thousand_blank_lines, "log", 1, 999); },
              testing::ThrowsMessage<Error>("log holds more than 999B"));
}

}  // namespace
}  // namespace muster::sim
