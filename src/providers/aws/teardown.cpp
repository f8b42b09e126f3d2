#include "providers/aws/teardown.h"

#include <fmt/format.h>

#include <set>
#include <thread>

#include "os/tasks.h"
#include "providers/aws/data.h"
#include "providers/aws/dns.h"
#include "providers/aws/instances.h"
#include "providers/aws/roles.h"

namespace muster::aws {
namespace {

using Sort = Failure::Sort;

/// What is of one stage can go side by side, once the earlier stages have gone.
int stage_of(const Resource& resource) {
  switch (resource.kind) {
    case Kind::instance:
    case Kind::image:
    case Kind::nat:
    case Kind::endpoint:
    case Kind::fsx:
    case Kind::peering: return 0;
    case Kind::route_table:
    case Kind::group: return 2;
    case Kind::vpc: return 3;
    default: return 1;
  }
}

constexpr std::array stage_names{"the machines", "the disks and subnets", "the firewall and routes",
                                 "the network"};

void delete_peering(const Api& api, const std::string& id) {
  // They would stay in the user's own tables, leading nowhere.
  for (const auto& table :
       api.ec2_all("DescribeRouteTables", {{"Filter", filters({{"route.vpc-peering-connection-id", {id}}})}},
                   "routeTableSet")) {
    for (const auto& route : items(table, "routeSet")) {
      if (text(route, "vpcPeeringConnectionId") != id) continue;
      tolerating({Sort::absent}, [&] {
        api.ec2("DeleteRoute", {{"RouteTableId", text(table, "routeTableId")},
                                {"DestinationCidrBlock", text(route, "destinationCidrBlock")}});
      });
    }
  }
  api.ec2("DeleteVpcPeeringConnection", {{"VpcPeeringConnectionId", id}});
}

void ask_to_delete(const Api& api, const Resource& resource) {
  const auto& id = resource.id;
  const auto call = [&](const char* action, const char* key) { api.ec2(action, {{key, id}}); };
  switch (resource.kind) {
    case Kind::instance: return;  // in batches, by the caller
    case Kind::image: return call("DeregisterImage", "ImageId");
    case Kind::nat: return call("DeleteNatGateway", "NatGatewayId");
    case Kind::endpoint: return void(api.ec2("DeleteVpcEndpoints", {{"VpcEndpointId", one(id)}}));
    case Kind::peering: return delete_peering(api, id);
    case Kind::file_system: return void(api.efs("DeleteFileSystem", "DELETE", "file-systems/" + id));
    case Kind::fsx: return void(api.fsx("DeleteFileSystem", {{"FileSystemId", id}}));
    case Kind::address: return call("ReleaseAddress", "AllocationId");
    case Kind::placement: return call("DeletePlacementGroup", "GroupName");
    case Kind::snapshot: return call("DeleteSnapshot", "SnapshotId");
    case Kind::volume: return resource.state == "in-use" ? void() : call("DeleteVolume", "VolumeId");
    case Kind::subnet: return call("DeleteSubnet", "SubnetId");
    case Kind::gateway:
      for (const auto& vpc : texts(resource.facts, "attachmentSet", "vpcId")) {
        tolerating({Sort::absent},
                   [&] { api.ec2("DetachInternetGateway", {{"InternetGatewayId", id}, {"VpcId", vpc}}); });
      }
      return call("DeleteInternetGateway", "InternetGatewayId");
    case Kind::route_table:
      // These go with their subnets, but may be slow to.
      for (const auto& link : texts(resource.facts, "associationSet", "routeTableAssociationId")) {
        tolerating({Sort::absent, Sort::denied},
                   [&] { api.ec2("DisassociateRouteTable", {{"AssociationId", link}}); });
      }
      return call("DeleteRouteTable", "RouteTableId");
    case Kind::group: return call("DeleteSecurityGroup", "GroupId");
    case Kind::vpc: return call("DeleteVpc", "VpcId");
  }
}

/// What has no tag to be found by goes before the tagged things that lead to it.
void delete_untagged(const Api& api, const std::string& site_id, const Inventory& inventory) {
  os::Tasks tasks;
  for (const char* who : {"head", "node"}) {
    tasks.start([&, who] {
      await("the roles to be deleted", 5min, [&] { return !delete_role(api, site_id, who); });
    });
  }
  for (const auto* inside : inventory.every("inside"))
    tasks.start([&, inside] { remove_name(api, inside->tag(tag::dns), site_id); });
  for (const auto* files : inventory.every("files")) {
    tasks.start([&, files] {
      await("the file system to be let go of", 15min, [&] {
        const auto targets = mount_targets(api, files->id);
        for (const auto& target : targets) {
          if (is_leaving(text(target, "LifeCycleState"))) continue;
          tolerating({Sort::absent, Sort::busy}, [&] {
            api.efs("DeleteMountTarget", "DELETE", "mount-targets/" + text(target, "MountTargetId"));
          });
        }
        return targets.empty();
      });
    });
  }
  tasks.finish();
}

class Sweep {
 public:
  Sweep(const Api& api, const std::string& site_id, const Unwanted& unwanted)
      : api_(api), site_id_(site_id), unwanted_(unwanted) {}

  /// Called before anything beyond the first stage is deleted.
  std::function<void(const Inventory&)> after_machines = [](const auto&) {};

  Inventory run(bool settle, const Show& show) {
    bool was_clean = false;
    for (Stopwatch since_progress;;) {
      auto inventory = take_inventory(api_, site_id_);
      std::vector<const Resource*> left;
      for (const auto& resource : inventory.all) {
        if (unwanted_(resource)) left.push_back(&resource);
      }
      if (left.empty()) {
        if (!settle || std::exchange(was_clean, true)) return inventory;
        show("Checking that nothing is left");
        std::this_thread::sleep_for(listing_lag());
        continue;
      }
      was_clean = false;
      if (std::exchange(count_, left.size()) != left.size()) since_progress = {};
      if (since_progress.elapsed() > (refusal_.empty() ? 30min : 3min + listing_lag())) throw stuck(left);
      const int stage = stage_of(
          **std::ranges::min_element(left, {}, [](const Resource* each) { return stage_of(*each); }));
      std::erase_if(left, [&](const Resource* each) { return stage_of(*each) != stage; });
      show(fmt::format("Removing {}", stage_names.at(stage)));
      if (stage > 0 && !std::exchange(past_machines_, true)) after_machines(inventory);
      if (!remove(left))
        std::this_thread::sleep_for(std::clamp<Duration>(since_progress.elapsed() / 10, 300ms, 5s));
    }
  }

 private:
  /// False if there was nothing new to do.
  bool remove(std::vector<const Resource*> resources) {
    std::erase_if(resources, [](const Resource* each) { return is_leaving(each->state); });
    // The head first, so that it starts no more.
    std::ranges::stable_partition(resources, [](const Resource* each) { return each->part() == "head"; });
    Strings machines;
    bool news = false;
    for (const auto* each : resources) {
      news |= asked_.insert(each->id).second;
      if (each->kind == Kind::instance) machines.push_back(each->id);
    }
    terminate_instances(api_, machines);
    std::mutex mutex;
    refusal_.clear();
    os::in_parallel(resources.size(), [&](std::size_t i) {
      try {
        ask_to_delete(api_, *resources[i]);
      } catch (const Failure& failure) {
        if (failure.sort == Sort::credentials || failure.sort == Sort::unreachable) throw;
        // A stale listing shows what has gone, and a right that hangs on its tag goes with it.
        const std::scoped_lock lock(mutex);
        refusal_ = failure.what();
      }
    });
    return news;
  }

  Error stuck(const std::vector<const Resource*>& left) const {
    Strings names;
    for (const auto* each : left) names.push_back(fmt::format("{} ({})", each->id, each->part()));
    return Error(fmt::format("these are still there: {}. {}", listed(names), refusal_),
                 "If something of your own uses the cluster's network or disks, remove that. Then repeat the "
                 "command.");
  }

  const Api& api_;
  const std::string& site_id_;
  const Unwanted& unwanted_;
  std::set<std::string> asked_;
  std::size_t count_ = 0;
  bool past_machines_ = false;
  std::string refusal_;
};

}  // namespace

Inventory sweep(const Api& api, const std::string& site_id, const Unwanted& unwanted, bool settle,
                const Show& show) {
  return Sweep(api, site_id, unwanted).run(settle, show);
}

Inventory pause_site(const Api& api, const std::string& site_id, const Show& show) {
  const auto billed = [](const Resource& each) {
    return each.part() == "node" || each.kind == Kind::nat || each.kind == Kind::address;
  };
  const auto quiet = [](const std::string&) {};
  os::Tasks tasks;
  for (const auto& head : heads_of(api, site_id)) {
    if (head.state == "stopped" || is_leaving(head.state)) continue;
    tasks.start(
        [&, head] {
          once_visible([&] { return api.ec2("StopInstances", {{"InstanceId", one(head.id)}}); });
          await_part(api, site_id, Kind::instance, head.id, "the head to stop",
                     [](const Resource& now) { return now.state == "stopped"; });
        },
        "Stopping the head");
  }
  tasks.start([&] {
    for (const auto& inside : look_up(api, Kind::group, {{tag::id, site_id}, {tag::part, "inside"}}))
      remove_name(api, inside.tag(tag::dns), site_id);
  });
  tasks.start([&] { sweep(api, site_id, billed, false, quiet); }, "Ending the nodes");
  tasks.finish(show);
  // Only now can no more come.
  return sweep(api, site_id, billed, true, show);
}

Inventory remove_site(const Api& api, const std::string& site_id, bool delete_data, const Show& show) {
  const auto before = delete_data ? Inventory{} : take_inventory(api, site_id);
  const Unwanted unwanted = [&](const Resource& each) { return delete_data || !before.keeps(each); };
  Sweep all(api, site_id, unwanted);
  all.after_machines = [&](const Inventory& inventory) { delete_untagged(api, site_id, inventory); };
  return all.run(true, show);
}

}  // namespace muster::aws
