#include "importer/importer.h"

#include <gmock/gmock.h>

#include <random>

#include "base/error.h"
#include "model/cluster_file.h"

namespace muster::importer {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using testing::Pair;
using testing::UnorderedElementsAre;

const std::string parallel_sample = R"(Region: eu-west-2
Image: {Os: alinux2023, CustomAmi: ami-0123}
HeadNode:
  InstanceType: t3.large
  Networking: {SubnetId: subnet-aa}
  Ssh: {AllowedIps: 192.0.2.9/24}
  LocalStorage: {RootVolume: {Size: 1025}}
  Iam: {InstanceRole: "arn:aws:iam::1:role/old"}
LoginNodes:
  Pools: [{Name: door, Count: 2, InstanceType: t3.large}]
Scheduling:
  Scheduler: slurm
  SlurmSettings: {ScaledownIdletime: 7}
  SlurmQueues:
    - Name: batch
      CapacityType: SPOT
      ComputeSettings: {LocalStorage: {RootVolume: {Size: 80}}}
      Networking: {SubnetIds: [subnet-bb]}
      ComputeResources:
        - {Name: a, InstanceType: c6i.large, MinCount: 1, MaxCount: 4, Colour: red}
        - Name: b
          Instances: [{InstanceType: m6i.large}, {InstanceType: m5.large}]
SharedStorage:
  - {MountDir: /shared, StorageType: Ebs, EbsSettings: {Size: 500}}
)";

const std::string star_sample = R"([global]
DEFAULT_TEMPLATE = Big_One
[aws info]
AWS_SECRET_ACCESS_KEY = hush1
AWS_PROXY_PASS = hush2
[key mine]
KEY_LOCATION = ~/hush3.pem
[cluster base]
CLUSTER_SIZE = 3
NODE_INSTANCE_TYPE = m1.large  # cheap
PERMISSIONS = office, web
[cluster Big_One]
EXTENDS = base
CLUSTER_SIZE = 9
NODE_INSTANCE_TYPE = r4.large:ami-1:3, c4.large
SPOT_BID = 0.2
[permission office]
FROM_PORT = 22
TO_PORT = 22
CIDR_IP = 198.51.100.0/24
[permission web]
FROM_PORT = 80
TO_PORT = 80
CIDR_IP = 203.0.113.0/24
)";

const std::string limits_sample = "VM.Standard2.1: {1: 2, 2: 3}\nBM.GPU3.8: {1: 1}\n";

struct Outcome {
  explicit Outcome(const std::string& text, const std::optional<std::string>& name = {})
      : imported(import_cluster(text, "dir/My Lab.yaml", name)),
        spec(parse_cluster_file(imported.file, "result")) {
    for (const auto& each : imported.not_carried) omitted.push_back(each.setting);
  }

  Imported imported;
  ClusterSpec spec;
  Strings omitted;
};

std::string refusal(const std::string& text) {
  try {
    import_cluster(text, "old");
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::input);
    return error.what() + ("\n" + error.remedy());
  }
  return "accepted";
}

std::string with_queues(const std::string& queues) { return "Scheduling: {SlurmQueues: [" + queues + "]}\n"; }

TEST(Import, CarriesTheSiteOfAParallelCluster) {
  const auto spec = Outcome(parallel_sample).spec;
  EXPECT_EQ(spec.name, "my-lab");
  EXPECT_EQ(spec.region, "eu-west-2");
  EXPECT_EQ(spec.head.type, "t3.large");
  EXPECT_EQ(spec.head.disk, 1025 * gibibyte);
  EXPECT_EQ(spec.idle, 7min);
  EXPECT_EQ(spec.login, 2);
  EXPECT_EQ(spec.storage.size, 500 * gibibyte);
  EXPECT_THAT(spec.allow, ElementsAre("192.0.2.0/24"));
  EXPECT_THAT(spec.network.subnets, ElementsAre("subnet-aa", "subnet-bb"));
}

TEST(Import, MakesAGroupOfEachComputeResource) {
  const Group common{.spot = true, .features = {"batch"}, .disk = 80 * gibibyte};
  auto one = common, several = common;
  std::tie(one.name, one.type, one.substitute, one.min, one.max) =
      std::tuple("batch-a", "c6i.large", false, 1, 4);
  std::tie(several.name, several.type) = std::tuple("batch-b", "m6i.large");
  EXPECT_THAT(Outcome(parallel_sample).spec.groups, ElementsAre(one, several));
}

TEST(Import, ListsWhatItLeavesEvenIfItIsUnknown) {
  EXPECT_THAT(Outcome(parallel_sample).omitted,
              ElementsAre("Image.Os", "Image.CustomAmi", "HeadNode.Iam.InstanceRole",
                          "LoginNodes.Pools[door].Name", "Scheduling.SlurmQueues[batch].Name",
                          "Scheduling.SlurmQueues[batch].ComputeResources[a].Colour",
                          "Scheduling.SlurmQueues[batch].ComputeResources[b].Instances[1]"));
}

TEST(Import, DoesNotOpenSshToEveryoneOrToAnOverriddenRange) {
  for (const auto* text :
       {"HeadNode: {Ssh: {AllowedIps: 0.0.0.0/0}}",
        "HeadNode: {Ssh: {AllowedIps: 10.0.0.0/8}, Networking: {SecurityGroups: [sg-1]}}"}) {
    const Outcome outcome(text);
    EXPECT_THAT(outcome.spec.allow, IsEmpty());
    EXPECT_THAT(outcome.omitted, IsSupersetOf({"HeadNode.Ssh.AllowedIps"}));
  }
}

TEST(Import, DoesNotWidenAPrefixOrAPatternToABucket) {
  const Outcome outcome(
      R"(HeadNode: {Iam: {S3Access: [{BucketName: in}, {BucketName: out, EnableWriteAccess: true},
    {BucketName: part, KeyName: mine/*}, {BucketName: "*"}]}})");
  EXPECT_THAT(outcome.spec.buckets, ElementsAre(Pair("in", false), Pair("out", true)));
}

TEST(Import, PassesOverAnExistingFileSystem) {
  const Outcome outcome(R"(HeadNode:
SharedStorage: [{Name: old, StorageType: Efs, EfsSettings: {FileSystemId: fs-1}}, {StorageType: Efs}])");
  EXPECT_TRUE(outcome.spec.storage.managed);
  EXPECT_THAT(outcome.omitted, ElementsAre("SharedStorage[old]", "groups"));
}

TEST(Import, KeepsNoNodesUpThatAReservationPaidFor) {
  const Outcome outcome(
      with_queues("{Name: q, CapacityType: CAPACITY_BLOCK, ComputeResources: "
                  "[{Name: r, InstanceType: p5.48xlarge, MinCount: 2, MaxCount: 2}]}"));
  EXPECT_EQ(outcome.spec.groups.at(0).min, 0);
}

TEST(Import, RenamesGroupsThatAreReservedOrAlike) {
  const Outcome outcome(
      with_queues("&q {Name: all, ComputeResources: [{Name: r, InstanceType: t3.nano}]}, "
                  "{<<: *q, Name: ALL}"));
  EXPECT_EQ(outcome.spec.groups.at(0).name, "all-nodes");
  EXPECT_EQ(outcome.spec.groups.at(1).name, "all-nodes2");
}

TEST(Import, KeepsUsersTextAsText) {
  const Outcome outcome(R"(HeadNode:
"x\nlogin: 3": 1
Tags: [{Key: "a: b", Value: "- @é"}, {Key: "null", Value: "no"}, {Key: q, Value: "#{x}"}, {Key: "aws:x", Value: y}])");
  EXPECT_THAT(outcome.spec.tags, UnorderedElementsAre(Pair("a: b", "- @é"), Pair("null", "no")));
  EXPECT_EQ(outcome.spec.login, 0);
}

TEST(Import, TakesTheDefaultTemplateWithWhatItExtends) {
  const auto spec = Outcome(star_sample).spec;
  EXPECT_EQ(spec.name, "big-one");
  EXPECT_EQ(spec.region, "us-east-1");
  EXPECT_THAT(spec.allow, ElementsAre("198.51.100.0/24"));
  EXPECT_THAT(
      spec.groups,
      ElementsAre(
          Group{.name = "r4-large", .type = "r4.large", .spot = true, .substitute = false, .max = 3},
          Group{.name = "c4-large", .type = "c4.large", .spot = true, .substitute = false, .max = 5}));
}

TEST(Import, TakesTheTemplateThatIsNamedAndReplacesAnOldTypeByItsShape) {
  const Outcome outcome(star_sample, "base");
  EXPECT_THAT(outcome.spec.groups, ElementsAre(Group{.name = "node", .memory = 8 * gibibyte, .max = 2}));
  EXPECT_THAT(outcome.omitted, IsSupersetOf({"cluster Big_One"}));
  EXPECT_EQ(Outcome(star_sample, "other").spec.name, "other");
}

TEST(Import, NeverShowsASecret) {
  EXPECT_THAT(Outcome(star_sample).imported.file, Not(HasSubstr("hush")));
  for (const auto& text : Strings{"AWS_SECRET_ACCESS_KEY: hush: x", star_sample + "hush\n",
                                  star_sample + "[aws info]\nAWS_REGION_NAME = x\n AWS_USER_ID = hush"}) {
    EXPECT_THAT(refusal(text), HasSubstr("old:"));
    EXPECT_THAT(refusal(text), Not(HasSubstr("hush")));
  }
}

TEST(Import, TellsTheCloudOfLimitsFromTheTypes) {
  EXPECT_EQ(Outcome("t3a.small: 3").spec.provider, "aws");
  EXPECT_EQ(Outcome("n2-highmem-4: 3").spec.provider, "gcp");
  const auto spec = Outcome(limits_sample).spec;
  EXPECT_EQ(spec.provider, "oci");
  EXPECT_EQ(spec.groups.at(0).max, 5);
}

TEST(Import, ReadsFilesFromWindows) {
  for (const auto& sample : {parallel_sample, star_sample, limits_sample}) {
    std::string text = "\xEF\xBB\xBF";
    for (const auto line : lines(sample)) text += std::string(line) + "\r\n";
    EXPECT_EQ(Outcome(text).imported.file, Outcome(sample).imported.file);
  }
}

TEST(Import, RefusesBadInputWithItsPlaceAndCause) {
  EXPECT_THAT(refusal(""), HasSubstr("old:1: this is not a file that muster can import"));
  EXPECT_THAT(refusal("HeadNode:\n  Ssh: [a]"), HasSubstr("old:2: HeadNode.Ssh must be"));
  EXPECT_THAT(refusal("HeadNode: {\n"), HasSubstr("not valid YAML"));
  EXPECT_THAT(refusal("HeadNode: &a {b: *a}"), HasSubstr("aliases"));
  EXPECT_THAT(refusal("t3.nano: 1\nn1-standard-1: 1"), HasSubstr("old:2: n1-standard-1 is a type of gcp"));
  EXPECT_THAT(refusal("t3.nano: 20000\nt3.micro: 1"), HasSubstr("old:2: t3.micro takes the cluster past"));
  EXPECT_THAT(refusal("[cluster a]\nEXTENDS = a"), HasSubstr("old:2: cluster a.extends leads in a circle"));
  EXPECT_THAT(refusal("[cluster a]\nx = 1\n[cluster b]\nx = 1"), HasSubstr("-c NAME"));
  EXPECT_THAT(refusal("[cluster a]\nbase_os = centos7"), HasSubstr("ParallelCluster 2"));
  EXPECT_THAT(refusal(std::string(cluster_file_limit + 1, ' ')), HasSubstr("at most"));
}

TEST(Import, GivesAValidFileOrAnInputErrorForDamagedInput) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  constexpr std::string_view noise = "09aZ-_.:,#*&[]{}\"' \n\xff";
  for (const auto& sample : {parallel_sample, star_sample, limits_sample}) {
    for (int round = 0; round < 500; ++round) {
      auto text = sample;
      text.replace(random() % text.size(), random() % 4, 1, noise[random() % noise.size()]);
      if (refusal(text) != "accepted") continue;
      EXPECT_NO_THROW(Outcome{text}) << text;
    }
  }
}

}  // namespace
}  // namespace muster::importer
