#include <gmock/gmock.h>

#include "model/cluster_file.h"
#include "model/site.h"
#include "policy/nodes.h"

namespace muster::policy {
namespace {

ClusterSpec with_storage(const std::string& storage) {
  return parse_cluster_file("name: lab\nlogin: 0\nstorage: " + storage, "f");
}

TEST(Storage, AMistakeIsNamed) {
  const std::map<std::string, std::string> causes{
      {"{a: {size: 1G}}", "has no kind"},
      {"{a: {kind: nfs}}", "has no address"},
      {"{a: {kind: nfs, address: server}}", "no address of nfs"},
      {"{a: {kind: orangefs, address: 'server:/files'}}", "no address of orangefs"},
      {"{a: {kind: nfs, address: 'x:/$(reboot)'}}", "cannot be an address"},
      {"{a: {kind: nfs, address: 'x:/', servers: 3}}", "unknown key"},
      {"{home: {kind: parallel}}", "needs /home"},
      {"{a: {kind: parallel, path: /x/../etc}}", "cannot be a folder's name"},
      {"{a: {kind: parallel}, b: {kind: parallel}}", "one file system of kind"},
      {"{a: {kind: parallel}, b: {kind: nfs, address: 'x:/', path: /a/b}}", "overlap"},
      {"{a: {kind: parallel, size: 100T}}", "disk of more than"}};
  for (const auto& [text, cause] : causes)
    EXPECT_THAT([&] { with_storage(text); }, testing::ThrowsMessage<Error>(testing::HasSubstr(cause)))
        << text;
}

TEST(Storage, TheDisksHoldEveryFileTwice) {
  for (int servers = 2; servers <= 32; ++servers) {
    const FileSystem files{.size = 1000 * gibibyte, .servers = servers};
    EXPECT_GT(files.disk() * servers, 2080 * gibibyte);
    EXPECT_LT(files.disk() * servers, 2140 * gibibyte);
  }
}

/// Three servers and a standby, on machines of the same names, all just heard.
class Servers : public testing::Test {
 protected:
  void SetUp() override {
    for (const auto& group : s.spec.standing_groups()) {
      for (int number = 1; number <= group.min; ++number) {
        const auto name = group.node_name(number);
        s.nodes.push_back({.id = std::ssize(s.nodes) + 1,
                           .name = name,
                           .role = role_of(group.name),
                           .group = group.name,
                           .recipe = group.recipe(),
                           .state = NodeState::ready,
                           .machine = name});
        machines.push_back({.id = name});
        s.pulses[name] = {s.now, 0, s.now - 1h};
      }
    }
  }

  Decision pass() {
    s.machines = machines;
    auto decision = decide(s);
    for (const auto& node : decision.nodes) {
      if (node.id != 0) s.nodes.at(node.id - 1) = node;
    }
    return decision;
  }

  Snapshot s{.now = Time(1000h), .spec = with_storage("{scratch: {kind: parallel}}")};
  std::vector<Machine> machines;
};

TEST_F(Servers, ASilentOneLosesItsDiskOnlyOnceItsMachineHasEnded) {
  s.now += 20s;
  for (const auto* name : {"storage-1", "storage-3", "standby-1"}) s.pulses[name].time = s.now;
  const auto fencing = pass();
  EXPECT_THAT(fencing.terminate, testing::ElementsAre("storage-2"));
  EXPECT_THAT(fencing.attach, testing::IsEmpty());
  EXPECT_THAT(pass().attach, testing::IsEmpty());

  machines[1].ended = true;
  s.health["storage"] = {.failures = 9, .retry_at = s.now + 10min};
  const auto takeover = pass();
  EXPECT_THAT(takeover.attach, testing::ElementsAre(testing::Pair("standby-1", 2)));
  EXPECT_THAT(takeover.terminate, testing::IsEmpty());
  EXPECT_EQ(takeover.launch.size(), 1);
  EXPECT_EQ(takeover.nodes.back().role, Role::standby);
}

TEST_F(Servers, NoneIsFencedBecauseTheHeadHeardNobodyForAWhile) {
  s.now += 1min;
  EXPECT_THAT(pass().terminate, testing::IsEmpty());
  s.pulses["storage-1"] = {s.now, 0, s.now};
  EXPECT_THAT(pass().terminate, testing::IsEmpty());
}

TEST_F(Servers, ANewTypeReplacesOnlyTheStandby) {
  s.spec.server.type = "m7i.large";
  EXPECT_THAT(pass().terminate, testing::ElementsAre("standby-1"));
}

}  // namespace
}  // namespace muster::policy
