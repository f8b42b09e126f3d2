#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <set>
#include <utility>

#include "importer/formats.h"
#include "importer/writer.h"
#include "model/cloud_keys.h"
#include "model/file_values.h"

namespace muster::importer {
namespace {

// ParallelCluster's defaults.
constexpr int default_max_count = 10;
constexpr Bytes default_ebs_size = 40 * gibibyte;

// The cluster file's limits.
constexpr std::size_t most_buckets = 40;
constexpr std::size_t most_tags = 30;
constexpr int most_logins = 16;
constexpr int most_idle_minutes = 30 * 24 * 60;

Setting& required(Setting& parent, std::string_view key) {
  if (!parent[key]) throw parent.error(fmt::format("has no {}", key), "Add it.");
  return parent[key];
}

void read_root_volume(Setting& machine, Group& group) {
  if (auto& size = machine["LocalStorage"]["RootVolume"]["Size"]) group.disk = volume_size(size);
}

/// For the head or a pool of login nodes. Returns whether that was open to everyone.
bool read_allowed(Setting& machine, Draft& draft) {
  auto& range = machine["Ssh"]["AllowedIps"];
  if (machine["Networking"]["SecurityGroups"]) {
    range.omit("SecurityGroups overrode it. Name who may connect under 'allow:'.");
    return false;
  }
  draft.allow(range);
  return draft.spec.allow.empty();
}

void read_logins(Setting& pools, bool head_was_open, Draft& draft) {
  auto& spec = draft.spec;
  for (auto& pool : pools.items()) {
    auto& count = pool["Count"];
    const int wanted = count ? count.integer(0, INT_MAX) : 1;
    if (wanted > most_logins - spec.login)
      count.note(fmt::format("muster has at most {} login nodes.", most_logins));
    spec.login += std::min(wanted, most_logins - spec.login);
    pool["Name"].omit("muster's login nodes are all called login-N.");
    if (machine_type(pool["InstanceType"]) != spec.head.type)
      pool["InstanceType"].omit("login nodes are of the head's type. Set that under 'head:'.");
    for (auto& subnet : pool["Networking"]["SubnetIds"].items()) draft.add_subnet(subnet);
    if (head_was_open) {
      read_allowed(pool, draft);
    } else if (auto& range = pool["Ssh"]["AllowedIps"]; !std::ranges::contains(spec.allow, range.text())) {
      range.omit("it would reach the head too, which let in fewer. If that is fine, add it to 'allow:'.");
    }
  }
}

/// Returns false if the file names none, as it need not with a capacity reservation.
bool read_resource_type(Setting& resource, Group& group) {
  group.type = machine_type(resource["InstanceType"]);
  group.substitute = false;
  for (auto& instance : resource["Instances"].items()) {
    const auto type = machine_type(required(instance, "InstanceType"));
    if (group.type.empty()) {
      group.type = type;
      continue;
    }
    group.substitute = true;
    instance.omit(
        fmt::format("a group has one type, and muster picks substitutes when {} is sold out. "
                    "To have {} for certain, give it a group.",
                    group.type, type));
  }
  return !group.type.empty();
}

void read_queue(Setting& queue, Draft& draft) {
  auto& name = required(queue, "Name");
  Group common;
  read_root_volume(queue["ComputeSettings"], common);
  auto& capacity = queue["CapacityType"];
  common.spot = lower(capacity.text()) == "spot";
  const bool prepaid = lower(capacity.text()) == "capacity_block";
  if (prepaid) {
    capacity.omit("muster cannot use a capacity block, so these nodes are billed on demand.");
  } else if (capacity && !common.spot && lower(capacity.text()) != "ondemand") {
    throw capacity.error("must be ONDEMAND, SPOT or CAPACITY_BLOCK");
  }

  auto& resources = required(queue, "ComputeResources").items();
  if (resources.size() > 1) {
    common.features = {valid_name(name.text(), "queue")};
    name.note(
        fmt::format("each compute resource is a partition of its own. For any of them, submit with "
                    "--constraint={}.",
                    common.features[0]));
  }
  for (auto& resource : resources) {
    auto group = common;
    const auto& own_name = required(resource, "Name").text();
    group.name = resources.size() > 1 ? name.text() + "-" + own_name : name.text();
    if (!read_resource_type(resource, group)) {
      resource.omit("it names no instance type. Add a group with a 'type:'.");
      continue;
    }
    auto& min = resource["MinCount"];
    group.max = resource["MaxCount"] ? resource["MaxCount"].integer(0, node_limit) : default_max_count;
    if (min) group.min = min.integer(0, group.max);
    if (group.min > 0 &&
        (prepaid || queue.has("CapacityReservationTarget") || resource.has("CapacityReservationTarget"))) {
      min.omit(
          "without their reservation, these nodes would be billed again while idle. Set 'min:' to keep them "
          "up.");
      group.min = 0;
    }
    const auto given = draft.add_group(group, resource);
    if (resources.size() == 1 && given != name.text())
      name.note(fmt::format("no group can have this name, so submit with --partition={}.", given));
  }
}

void read_scheduling(Setting& scheduling, Draft& draft) {
  if (auto& scheduler = scheduling["Scheduler"]; scheduler.text() != "slurm")
    scheduler.omit("muster has no AWS Batch, and runs Slurm in its place.");
  if (auto& idle = scheduling["SlurmSettings"]["ScaledownIdletime"]) {
    const int minutes = idle.integer(INT_MIN, INT_MAX);
    if (minutes < 0 || minutes > most_idle_minutes) {
      idle.omit("muster keeps an idle node for at most 30 days. To keep nodes up, set a group's 'min:'.");
    } else {
      draft.spec.idle = minutes * 1min;
    }
  }
  auto& queues = scheduling["SlurmQueues"].items();
  std::set<std::string> used;
  for (auto& queue : queues) {
    read_queue(queue, draft);
    for (auto& subnet : queue["Networking"]["SubnetIds"].items()) {
      draft.add_subnet(subnet);
      used.insert(subnet.text());
    }
  }
  for (auto& queue : queues) {
    if (auto& subnets = queue["Networking"]["SubnetIds"]; subnets.members().size() < used.size())
      subnets.note("muster has one list of subnets, so these nodes may start in other queues' too.");
  }
}

void read_shared_storage(Setting& all, Storage& storage) {
  bool taken = false;
  for (auto& item : all.items()) {
    const auto type = required(item, "StorageType").text();
    auto& settings = item[type + "Settings"];
    if (type != "Ebs" && type != "Efs") {
      item.omit("muster makes only a disk or EFS. Mount this file system yourself, in 'startup:'.");
    } else if (settings["VolumeId"] || settings["SnapshotId"] || settings["FileSystemId"]) {
      item.omit(type == "Efs" ? "muster does not take over an existing file system. Mount it in 'startup:'."
                              : "muster does not take over an existing volume. Copy its files to /shared.");
    } else if (std::exchange(taken, true)) {
      item.omit("muster has one shared file system. Use a folder of /shared, and size it under 'storage:'.");
    } else {
      storage.managed = type == "Efs";
      if (!storage.managed)
        storage.size = settings["Size"] ? volume_size(settings["Size"]) : default_ebs_size;
      item["Name"].omit("muster's one shared file system has no name.");
      if (auto& folder = item["MountDir"]; folder.text() != "/shared" && folder.text() != "shared")
        folder.omit("muster mounts it at /shared and /home. Link to it in 'startup:'.");
    }
  }
}

bool is_bucket_name(const std::string& name) {
  try {
    return !file_values::checked_word(name, "", "-._", 255, "").empty();
  } catch (const Error&) {
    return false;
  }
}

void read_s3_access(Setting& root, std::map<std::string, bool>& buckets) {
  std::vector<Setting*> machines{&root["HeadNode"]};
  for (auto& queue : root["Scheduling"]["SlurmQueues"].items()) machines.push_back(&queue);
  std::map<std::pair<std::string, bool>, std::vector<Setting*>> grants;
  for (auto* machine : machines) {
    for (auto& access : (*machine)["Iam"]["S3Access"].items()) {
      const auto& name = required(access, "BucketName").text();
      const bool write = access["EnableWriteAccess"].boolean();
      if (access["KeyName"] && access["KeyName"].text() != "*") {
        access.omit(
            "muster grants whole buckets, which is more than this did. If that is fine, add it to "
            "'buckets:'.");
      } else if (!is_bucket_name(name)) {
        access.omit("muster takes no pattern. Name each bucket under 'buckets:'.");
      } else if (buckets.size() == most_buckets && !buckets.contains(name)) {
        access.omit(fmt::format("muster takes at most {} buckets.", most_buckets));
      } else {
        buckets[name] |= write;
        grants[{name, write}].push_back(&access);
      }
    }
  }
  for (const auto& [grant, holders] : grants) {
    if (holders.size() < machines.size() && buckets[grant.first] == grant.second)
      holders[0]->note("only some machines had this access, and 'buckets:' gives it to the whole cluster.");
  }
}

void read_cluster_tags(Setting& all, std::map<std::string, std::string>& tags) {
  for (auto& tag : all.items()) {
    const auto& key = required(tag, "Key").text();
    const auto& value = tag["Value"].text();
    const auto prefix = lower(key.substr(0, key.find(':') + 1));
    if (prefix == "aws:" || prefix == "muster:" || prefix == "parallelcluster:") {
      tag.omit("that prefix is reserved.");
    } else if (!is_tag(key, value) || !is_writable(key) || !is_writable(value)) {
      tag.omit(
          "a tag has letters, digits, spaces and _ . : / = + - @, up to 128 in its key and 256 in its "
          "value.");
    } else if (tags.size() == most_tags || !tags.emplace(key, value).second) {
      tag.omit(fmt::format("muster takes at most {} tags, and each key once.", most_tags));
    }
  }
}

}  // namespace

bool is_parallelcluster(const Setting& root) { return root.has("HeadNode") || root.has("Scheduling"); }

Draft read_parallelcluster(Setting& root) {
  Draft draft("parallelcluster", "aws", parallelcluster_reasons());
  auto& spec = draft.spec;
  auto& head = root["HeadNode"];
  spec.region = region_name(root["Region"]);
  spec.head.type = machine_type(head["InstanceType"]);
  read_root_volume(head, spec.head);
  draft.add_subnet(head["Networking"]["SubnetId"]);
  read_scheduling(root["Scheduling"], draft);
  read_logins(root["LoginNodes"]["Pools"], read_allowed(head, draft), draft);
  read_shared_storage(root["SharedStorage"], spec.storage);
  read_s3_access(root, spec.buckets);
  read_cluster_tags(root["Tags"], spec.tags);
  return draft;
}

}  // namespace muster::importer
