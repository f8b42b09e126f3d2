#include <algorithm>

#include "contract/rig.h"

namespace muster::contract {
namespace {

using Power = Slot::Power;
using testing::ElementsAre;
using testing::IsEmpty;

class SchedulerContract : public testing::Test {
 protected:
  void SetUp() override {
    scheduler.start({group}, 0);
    ASSERT_THAT(scheduler.define({group}, false).outdated, IsEmpty());
    cursor = scheduler.endings("").cursor;
  }

  void TearDown() override {
    for (const auto& job : scheduler.queue()) scheduler.cancel(job.label);
    crash();
  }

  /// Ends the machines, and resets every name until none has a slot.
  void crash() {
    rig().provider->terminate(std::exchange(machines, {}));
    EXPECT_TRUE(rig().eventually([&] {
      Strings names;
      for (const auto& entry : scheduler.slots()) names.push_back(entry.first);
      scheduler.reset(names);
      return names.empty();
    }));
  }

  std::string submit(const std::string& script, const Strings& options = {}) {
    return scheduler.submit(
        {.script = script, .request = {.name = "job"}, .options = options, .owner = rig().owner});
  }

  JobReport job(const std::string& label) {
    const auto queue = scheduler.queue();
    const auto found = std::ranges::find(queue, label, &JobReport::label);
    return found == queue.end() ? JobReport{.state = JobState::completed} : *found;
  }

  bool reaches(const std::string& label, JobState state) {
    return rig().eventually([&] {
      scheduler.slots();
      return job(label).state == state;
    });
  }

  void run(const std::string& label) {
    ASSERT_TRUE(reaches(label, JobState::starting));
    for (const auto& node : job(label).nodes) machines.push_back(rig().boot(node, group));
    ASSERT_TRUE(reaches(label, JobState::running));
  }

  Scheduler& scheduler = *rig().scheduler;
  Group group{.name = "small", .cpus = 1, .max = 2};
  std::string cursor;
  Strings machines;
};

TEST_F(SchedulerContract, AJobMakesItsNodesWantedAndStartsOnlyWhenAllHaveJoined) {
  EXPECT_THAT(scheduler.slots(), IsEmpty());
  const auto label = submit("sleep 600", {"-N2"});
  ASSERT_TRUE(rig().eventually([&] { return scheduler.slots()["small-2"].job == label; }));
  machines.push_back(rig().boot("small-1", group));
  ASSERT_TRUE(rig().eventually([&] { return scheduler.slots()["small-1"].power == Power::on; }));
  EXPECT_EQ(scheduler.slots()["small-2"].power, Power::wanted);
  EXPECT_EQ(scheduler.slots()["small-2"].load, Slot::Load::busy);
  EXPECT_EQ(job(label).state, JobState::starting);
  machines.push_back(rig().boot("small-2", group));
  EXPECT_TRUE(reaches(label, JobState::running));
}

TEST_F(SchedulerContract, AnEndingIsReportedOnceWithItsExitCode) {
  const auto label = submit("exit 3");
  ASSERT_TRUE(reaches(label, JobState::starting));
  machines.push_back(rig().boot("small-1", group));
  ASSERT_TRUE(reaches(label, JobState::completed));
  const auto endings = scheduler.endings(cursor);
  ASSERT_EQ(endings.attempts.size(), 1U);
  const auto& attempt = endings.attempts[0];
  EXPECT_EQ(std::tie(attempt.label, attempt.state, attempt.exit_code, attempt.owner),
            std::tuple(label, JobState::failed, 3, rig().owner));
  EXPECT_THAT(attempt.nodes, ElementsAre("small-1"));
  EXPECT_THAT(scheduler.endings(endings.cursor).attempts, IsEmpty());
}

TEST_F(SchedulerContract, ADrainedNodeKeepsItsJobAndGetsNoOther) {
  const auto first = submit("sleep 600");
  run(first);
  scheduler.drain({"small-1"});
  EXPECT_TRUE(scheduler.slots()["small-1"].drained);
  EXPECT_EQ(job(first).state, JobState::running);
  scheduler.cancel(first);
  ASSERT_TRUE(rig().eventually([&] { return scheduler.slots()["small-1"].load == Slot::Load::empty; }));
  const auto second = submit("sleep 600");
  ASSERT_TRUE(reaches(second, JobState::starting));
  EXPECT_THAT(job(second).nodes, ElementsAre("small-2"));
}

TEST_F(SchedulerContract, AResetRequeuesTheJobWhichCanBeHastened) {
  const auto label = submit("sleep 600");
  run(label);
  crash();
  EXPECT_EQ(job(label).state, JobState::waiting);
  EXPECT_EQ(job(label).restarts, 1);
  EXPECT_EQ(scheduler.endings(cursor).attempts.at(0).state, JobState::node_lost);

  scheduler.restart_after(job(label), 0s);
  run(label);
}

TEST_F(SchedulerContract, AnEvictedJobIsRequeuedAndLeavesItsNodeEmpty) {
  const auto label = submit("sleep 600");
  run(label);
  const auto nodes = job(label).nodes;
  scheduler.drain(nodes);
  scheduler.evict(nodes);
  ASSERT_TRUE(reaches(label, JobState::waiting));
  EXPECT_EQ(job(label).restarts, 1);
  EXPECT_EQ(scheduler.slots().at(nodes.at(0)).load, Slot::Load::empty);
}

TEST_F(SchedulerContract, ANodeInUseKeepsItsOldDefinitionUntilItIsOff) {
  const auto label = submit("sleep 600");
  run(label);
  group.cpus = 4;
  EXPECT_THAT(scheduler.define({group}, false).outdated, ElementsAre("small-1"));
  EXPECT_EQ(job(label).state, JobState::running);
  scheduler.cancel(label);
  crash();
  EXPECT_THAT(scheduler.define({group}, false).outdated, IsEmpty());
}

TEST_F(SchedulerContract, TheQueueSurvivesAStop) {
  const auto label = submit("sleep 600");
  ASSERT_TRUE(reaches(label, JobState::starting));
  scheduler.stop();
  scheduler.start({group}, 0);
  run(label);
}

TEST_F(SchedulerContract, AJobThatCanNeverFitIsRefused) {
  EXPECT_THAT([&] { submit("sleep 1", {"-N3"}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("no group can ever fit")));
}

}  // namespace
}  // namespace muster::contract
