#include <gmock/gmock.h>

#include "schedulers/gridengine/picture.h"
#include "schedulers/gridengine/placement.h"

namespace muster::gridengine {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

Knowledge with_small_group() {
  Knowledge knowledge;
  knowledge.groups.push_back({.name = "small", .cpus = 2, .max = 3});
  return knowledge;
}

Entry waiting_job(std::int64_t number, int slots, std::vector<int> tasks = {0}) {
  Entry entry{.number = number, .tasks = std::move(tasks), .state = "qw"};
  entry.demand.slots = slots;
  return entry;
}

TEST(GridEngine, JobsShareNodesAndThoseThatAreUpComeFirst) {
  Listing listing;
  listing.hosts["small-3"] = "";
  listing.entries = {waiting_job(1, 2), waiting_job(2, 1), waiting_job(3, 1)};
  const auto picture = picture_of(listing, with_small_group());
  EXPECT_THAT(picture.slots, ElementsAre(Key("small-1"), Key("small-3")));
  EXPECT_EQ(picture.queue.at(0).state, JobState::waiting);
  EXPECT_THAT(picture.queue.at(2).nodes, ElementsAre("small-1"));
}

TEST(GridEngine, AJobStaysWithTheNodeThatIsBootingForIt) {
  auto knowledge = with_small_group();
  knowledge.expected = {"small-2"};
  Listing listing;
  listing.entries = {waiting_job(1, 1)};
  EXPECT_THAT(picture_of(listing, knowledge).slots, ElementsAre(Key("small-2")));
}

TEST(GridEngine, AThrottledArrayStartsNodesOnlyForTheTasksThatMayRun) {
  auto knowledge = with_small_group();
  knowledge.tickets[7] = {.shift = 1, .throttle = 2};
  Listing listing;
  listing.entries = {waiting_job(7, 2, expand_tasks("1-9"))};
  const auto picture = picture_of(listing, knowledge);
  EXPECT_EQ(picture.slots.size(), 2U);
  EXPECT_EQ(std::tie(picture.queue.at(0).label, picture.queue.at(0).wait),
            std::tuple("7_[0-8]", Wait::array_limit));
}

TEST(GridEngine, NoNodeIsStartedForAJobThatCouldNotRunOnIt) {
  auto knowledge = with_small_group();
  knowledge.tickets[4].begin = knowledge.now + 1h;
  Listing listing;
  listing.entries = {waiting_job(1, 1), waiting_job(2, 3), waiting_job(3, 1), waiting_job(4, 1)};
  listing.entries[0].state = "hqw";
  listing.entries[2].demand.unknown = "-l hostname=elsewhere";
  const auto picture = picture_of(listing, knowledge);
  EXPECT_THAT(picture.slots, IsEmpty());
  std::vector<Wait> waits;
  waits.reserve(picture.queue.size());
  for (const auto& job : picture.queue) waits.push_back(job.wait);
  EXPECT_THAT(waits, ElementsAre(Wait::hold, Wait::no_fit, Wait::other, Wait::start_time));
}

TEST(GridEngine, AJobThatOneNodeCannotHoldGetsWholeOnes) {
  const auto demand = demand_for({.processes = 3}, with_small_group().groups, false, "x86_64");
  EXPECT_EQ(std::tie(demand.slots, demand.spreads, demand.exclusive), std::tuple(4, true, true));
}

TEST(GridEngine, ACancellationReadsBackAndALineThatIsCutShortIsLeft) {
  const auto text = cancellation_line({.number = 5, .name = "a:b\n", .rest = "1-9:2"}) + "all.q:small-1";
  std::string_view rest = text;
  const auto records = take_records(rest);
  ASSERT_EQ(records.size(), 1U);
  EXPECT_EQ(records[0].number, 5);
  EXPECT_THAT(expand_tasks(records[0].rest), ElementsAre(1, 3, 5, 7, 9));
  EXPECT_EQ(rest, "all.q:small-1");
}

}  // namespace
}  // namespace muster::gridengine
