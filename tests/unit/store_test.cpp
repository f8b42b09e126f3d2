#include "store/store.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "os/file.h"

namespace muster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class StoreTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  const os::Path path = std::filesystem::temp_directory_path() / (os::random_hex(8) + ".db");
  const ClusterSpec spec{.name = "lab",
                         .idle = 1500ms,
                         .budget = Budget{.total = Money{7}, .users = {{"a", Money{1}}}},
                         .groups = {{.name = "a", .features = {"x"}, .setup = "'; --"}}};
  Node node{0,
            "a-1",
            "s",
            "q",
            Role::login,
            "a",
            spec.groups[0].recipe(),
            NodeState::draining,
            Time(1ms),
            Time(7ms),
            Money{9},
            Time(2ms),
            "t",
            "j",
            "m",
            "ad",
            Time(3ms),
            Time(4ms),
            Time(11ms),
            Time(5ms),
            Time(8ms),
            "k",
            "n",
            "b",
            "e",
            Fate::lost};
};

TEST_F(StoreTest, EverythingComesBackAsItWasSaved) {
  Job job{{"7",
           "5_2",
           "5",
           3,
           "it's\n\xff",
           "o",
           JobState::running,
           Wait::hold,
           "d",
           0,
           {"a-1", "a-2"},
           Time(1ms),
           Time(2ms),
           Time(3ms),
           4s,
           "1G",
           "/f",
           "/o",
           "/e",
           "login-1",
           true,
           2,
           8,
           "ticket"},
          0,
          "s",
          "q",
          JobState::timeout,
          1,
          Time(6ms),
          Time(5ms)};
  const GroupHealth health{1, Time(1ms), "p", "a-1", 2s, "d"};
  {
    Store store(path);
    store.transaction([&] {
      store.save(spec);
      store.save(node);
      store.save(job);
      store.save("a", health);
    });
  }
  Store store(path);
  EXPECT_EQ(store.spec(), spec);
  EXPECT_EQ(store.recipe(node.recipe), spec.groups[0]);
  EXPECT_THAT(store.live_nodes(), ElementsAre(node));
  EXPECT_THAT(store.open_jobs(), ElementsAre(job));
  EXPECT_EQ(store.health().at("a"), health);

  job.state = JobState::waiting;
  job.restart_at.reset();
  for (const auto wait : {Wait::hold, Wait::dependency}) {
    job.wait = wait;
    store.transaction([&] { store.save(job); });
    EXPECT_EQ(store.queued_cpus() > 0, wait == Wait::dependency);
  }
  std::tie(job.wait, job.restarts, job.tasks, job.cpus) = std::tuple(Wait::start_time, 1, 3, 4);
  store.transaction([&] { store.save(job); });
  EXPECT_EQ(store.queued_cpus(), 12);
}

TEST_F(StoreTest, ATransactionThatWouldDoubleANodeChangesNothing) {
  Store store(path);
  auto twin = node;
  const auto save_both = [&] {
    store.save(spec);
    store.save(node);
    store.save(twin);
  };
  EXPECT_THROW(store.transaction(save_both), Error);
  EXPECT_THAT(store.live_nodes(), testing::IsEmpty());
  EXPECT_EQ(store.setting("spec"), "");
}

TEST_F(StoreTest, ANewerOrDamagedFileIsRefusedAndLeftAlone) {
  {
    const Store created(path);
  }
  auto newer = os::read_file(path);
  newer.at(63) = 99;  // the last byte of SQLite's user_version
  for (const auto& [bytes, cause] :
       {std::pair{newer, "newer muster"}, {std::string(4096, 'x'), "not a database"}}) {
    os::write_file(path, bytes);
    EXPECT_THAT([&] { const Store store(path); }, ThrowsMessage<Error>(HasSubstr(cause)));
    EXPECT_EQ(os::read_file(path), bytes);
  }
}

}  // namespace
}  // namespace muster
