#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <set>

#include "schedulers/slurm/hostlist.h"
#include "schedulers/slurm/nodes.h"
#include "schedulers/slurm/reports.h"

namespace muster::slurm {
namespace {

using testing::ElementsAre;

std::string record(const Strings& fields) {
  return fmt::format("{0}{1}{0}.", '\0', fmt::join(fields, std::string(1, '\0')));
}

TEST(HostLists, RangesAndPlainNamesExpand) {
  EXPECT_THAT(expand_hosts("c5-2x-[1-2,10],b-7,z[08-09]"),
              ElementsAre("c5-2x-1", "c5-2x-2", "c5-2x-10", "b-7", "z08", "z09"));
  EXPECT_EQ(compress_hosts({"a-3", "b-1", "a-1", "a-2", "a-9"}), "a-[1-3,9],b-[1]");
}

TEST(HostLists, CompressingLosesNothing) {
  EXPECT_TRUE(rc::check([](const std::set<std::pair<bool, unsigned char>>& nodes) {
    std::set<std::string> names;
    for (const auto& [first, number] : nodes)
      names.insert(fmt::format("{}-{}", first ? "a" : "a-1", number + 1));
    const auto again = expand_hosts(compress_hosts({names.begin(), names.end()}));
    RC_ASSERT(std::multiset(again.begin(), again.end()) == std::multiset(names.begin(), names.end()));
  }));
}

TEST(NodeStates, EachOfSlurmsBecomesTheRightSlot) {
  using Power = Slot::Power;
  const auto power = [](std::string_view state) {
    const auto slot =
        parse_node_rows(fmt::format("a-1|{}|2|4096|a|{}|none|\n", state,
                                    state.starts_with("allocated") || state.starts_with("mixed") ? 64 : 0))
            .at(0)
            .slot();
    return slot ? std::optional(slot->power) : std::nullopt;
  };
  EXPECT_EQ(power("idle+cloud+powered_down+planned"), std::nullopt);
  EXPECT_EQ(power("down+cloud+powered_down"), Power::off);
  EXPECT_EQ(power("mixed+cloud+powered_down"), Power::wanted);
  EXPECT_EQ(power("idle+cloud+not_responding+powering_up"), Power::wanted);
  EXPECT_EQ(power("allocated+cloud+power_down"), Power::on);
  EXPECT_EQ(power("down+cloud+power_down"), Power::stopping);
  EXPECT_EQ(power("idle+cloud+powering_down"), Power::stopping);
}

TEST(Endings, ANameCanHoldAnythingAndARecordIsReadOnlyWhenWhole) {
  EXPECT_TRUE(rc::check([](const std::string& name, unsigned cut) {
    const auto whole = record({"J7", "A5", "a2", "n" + name, "s5", "x768", "Na-[1-2]", "w/home/x"});
    const auto file = whole + whole.substr(0, cut % whole.size());
    std::string_view rest = file;
    const auto jobs = take_endings(rest);
    RC_ASSERT(jobs.size() == 1U && rest.size() == cut % whole.size());
    RC_ASSERT(jobs[0].name == name && jobs[0].label == "5_2" && jobs[0].exit_code == 3);
    RC_ASSERT(jobs[0].output == "/home/x/slurm-5_2.out");
  }));
}

TEST(Endings, ARecordThatWasCutShortDoesNotSpoilTheNext) {
  const auto file =
      record({"J1", "nlost", "s5"}).substr(0, 9) + record({"J2", "s3", "o%x-%3j-%%-%q", "w/w", "nn"});
  std::string_view rest = file;
  const auto jobs = take_endings(rest);
  ASSERT_EQ(jobs.size(), 1U);
  EXPECT_EQ(jobs[0].state, JobState::completed);
  EXPECT_EQ(jobs[0].output, "/w/n-002-%-%q");
}

TEST(Queue, TheWaitingTasksOfAnArrayAreCounted) {
  const auto jobs = parse_queue(
      "4|4|1-9:2,20%2|two\nlines|x|PENDING|JobArrayTaskLimit||100|N/A|1-02:00:30|cpu=1,mem=2G||/"
      "w|0|1|1|login-1|(null)|||\n",
      "|");
  ASSERT_EQ(jobs.size(), 1U);
  EXPECT_EQ(std::tie(jobs[0].label, jobs[0].tasks, jobs[0].name, jobs[0].wait, jobs[0].memory),
            std::tuple("4_[1-9:2,20%2]", 6, "two\nlines", Wait::array_limit, "2G"));
  EXPECT_EQ(jobs[0].time_limit, 26h + 30s);
}

}  // namespace
}  // namespace muster::slurm
