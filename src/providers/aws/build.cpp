#include "providers/aws/build.h"

#include <fmt/format.h>

#include <thread>

#include "os/tasks.h"
#include "providers/aws/access.h"
#include "providers/aws/data.h"
#include "providers/aws/dns.h"
#include "providers/aws/fsx.h"
#include "providers/aws/instances.h"
#include "providers/aws/network.h"
#include "providers/aws/roles.h"
#include "providers/aws/survey.h"
#include "providers/aws/teardown.h"

namespace muster::aws {
namespace {

using Id = std::shared_future<std::string>;

class Builder {
 public:
  Builder(const Work& work, const HeadKeys& keys)
      : work_(work), spec_(work.spec()), keys_(keys), built_{work.layout, {}} {}

  Built run(const Show& show) && {
    spec_.network.is_borrowed() ? borrow_network() : make_network();
    make_firewall();
    make_head();
    make_storage();
    if (!spec_.network.is_borrowed()) make_ways_out();
    make_name();
    tasks_.start([this] { add_new_tags(); });
    tasks_.finish(show);
    return describe();
  }

 private:
  Id given(const std::string& id) {
    return tasks_.start([id] { return id; });
  }

  void borrow_network() {
    vpc_ = given(work_.layout.vpc);
    for (const auto& zone : work_.layout.zones) {
      subnets_["public"][zone.name] = given(zone.head_subnet);
      subnets_["private"][zone.name] = given(zone.node_subnet);
    }
  }

  void make_network() {
    const auto* doing = "Making the network";
    vpc_ = tasks_.start([this] { return make_vpc(work_); }, doing);
    gateway_ = tasks_.start(
        [this, vpc = vpc_] {
          auto gateway = make_gateway(work_);
          attach_gateway(work_, gateway, vpc.get());
          return gateway;
        },
        doing);
    for (const std::string side : {"public", "private"}) {
      const auto table = tables_[side] =
          tasks_.start([=, this, vpc = vpc_] { return make_route_table(work_, side, vpc.get()); }, doing);
      for (const auto& zone : work_.layout.zones) {
        const auto subnet = subnets_[side][zone.name] = tasks_.start(
            [this, side, &zone, vpc = vpc_] { return make_subnet(work_, side, zone.name, vpc.get()); },
            doing);
        tasks_.start([=, this] { use_route_table(work_, side, table.get(), subnet.get()); }, doing);
      }
    }
  }

  void make_firewall() {
    inside_ = tasks_.start([this, vpc = vpc_] { return make_group(work_, "inside", vpc.get()); });
    door_ = tasks_.start([this, vpc = vpc_] { return make_group(work_, "door", vpc.get()); });
    opened_ =
        tasks_.start([this, inside = inside_] { return open_inside(work_, inside.get()), inside.get(); });
    tasks_.start([this, door = door_] {
      const auto* known = work_.have.find("door");
      const auto wanted = wanted_by(work_.api, spec_.allow, digest(keys_.root), allowed_by(known));
      set_allowed(work_.api, door.get(), known, wanted, &spec_);
    });
    if (std::ranges::none_of(spec_.groups, [](const Group& group) { return group.hardware.clustered; }))
      return;
    for (const auto& zone : work_.layout.zones)
      placements_[zone.name] = tasks_.start([this, &zone] { return make_placement(work_, zone.name); });
  }

  void make_head() {
    // A role cannot be found by tag, so something that can must exist first.
    const auto anchor = spec_.network.is_borrowed() ? inside_ : vpc_;
    const auto role_for = [&](const char* who) {
      return tasks_.start([=, this] { anchor.get(), make_role(work_, who); }, "Making the cluster's roles");
    };
    const auto role = role_for("head");
    role_for("node");
    launched_ = tasks_.start(
        [this, role, inside = inside_, door = door_, subnets = subnets_["public"]] {
          if (const auto* head = work_.have.find("head")) return *head;
          role.get();
          return launch_head(work_, keys_, {inside.get(), door.get()},
                             [&](const Zone& zone) { return subnets.at(zone.name).get(); });
        },
        "Asking for the head");
    head_ = tasks_.start(
        [this, launched = launched_] { return start_head(work_.api, launched.get(), spec_.head.types()); },
        "Starting the head");
  }

  void make_storage() {
    volume_ = tasks_.start([this, launched = launched_] {
      return make_volume(work_, text(launched.get().facts, "placement/availabilityZone"));
    });
    tasks_.start(
        [this, volume = volume_, head = head_] { attach_volume(work_, volume.get(), head.get().id); },
        "Attaching the data volume");
    tasks_.start([this] { grow_head_disk(work_); });
    const auto* parallel = spec_.file_system(FileSystem::Kind::parallel);
    for (int server = 1; parallel != nullptr && server <= parallel->servers; ++server) {
      server_volumes_.push_back(tasks_.start([this, parallel, server, launched = launched_] {
        return make_server_volume(work_, *parallel, server,
                                  text(launched.get().facts, "placement/availabilityZone"));
      }));
    }
    if (const auto* fsx = spec_.file_system(FileSystem::Kind::fsx)) {
      fsx_ = tasks_.start(
          [this, fsx, launched = launched_, opened = opened_, subnets = subnets_["private"]] {
            return make_fsx(work_, *fsx,
                            subnets.at(text(launched.get().facts, "placement/availabilityZone")).get(),
                            opened.get());
          },
          "Making FSx, which takes some ten minutes");
    }
    if (!spec_.storage.managed) return;
    const auto* doing = "Making the file system";
    // Sites are found by EC2's tags, so something of EC2's must exist first.
    const auto files =
        tasks_.start([this, inside = inside_] { return inside.get(), make_file_system(work_); }, doing);
    for (const auto& entry : subnets_["private"]) {
      file_servers_[entry.first] = tasks_.start(
          [this, entry, files, inside = inside_] {
            return entry.second.get().empty()
                       ? ""
                       : make_mount_target(work_, files.get(), entry.first, entry.second.get(), inside.get());
          },
          doing);
    }
  }

  void make_ways_out() {
    const auto route_out = [this](const std::string& side, const Id& target) {
      tasks_.start([=, this, table = tables_[side]] {
        set_route(work_, side, table.get(), "0.0.0.0/0", target.get());
      });
    };
    route_out("public", gateway_);
    if (spec_.network.dedicated_nat) {
      route_out("private",
                tasks_.start(
                    [this, gateway = gateway_, subnet = subnets_["public"][work_.layout.zones[0].name]] {
                      gateway.get();
                      return make_nat(work_, subnet.get());
                    },
                    "Making the NAT gateway"));
    } else {
      route_out("private", tasks_.start([head = head_] { return head.get().id; }));
      tasks_.start([this, head = head_] {
        if (text(head.get().facts, "sourceDestCheck") != "false")
          work_.call("ModifyInstanceAttribute",
                     {{"InstanceId", head.get().id}, {"SourceDestCheck", {{"Value", false}}}});
      });
    }
    tasks_.start([this, vpc = vpc_, table = tables_["private"]] {
      make_bucket_endpoint(work_, vpc.get(), table.get());
    });
    if (spec_.network.peer.empty()) return;
    tasks_.start(
        [this, vpc = vpc_, tables = tables_] {
          make_peering(work_, vpc.get(),
                       {{"public", tables.at("public").get()}, {"private", tables.at("private").get()}});
        },
        "Peering the networks");
  }

  /// The tag comes before the record and goes after it, so that `down` can always find it.
  void make_name() {
    tasks_.start([this, inside = inside_, head = head_] {
      const auto* known = work_.have.find("inside");
      if (const auto before = known != nullptr ? known->tag(tag::dns) : ""; before != spec_.dns) {
        remove_name(work_.api, before, work_.site.id);
        set_tags(work_.api, {inside.get()}, {{tag::dns, spec_.dns}});
      }
      if (!spec_.dns.empty()) point_name(work_.api, spec_.dns, work_.site.id, door_of(head.get()));
    });
  }

  void add_new_tags() const {
    Strings lacking;
    for (const auto& resource : work_.have.all) {
      const bool lasting = resource.kind != Kind::file_system && resource.kind != Kind::fsx &&
                           resource.kind != Kind::placement && !resource.part().starts_with("node") &&
                           !is_leaving(resource.state);
      if (lasting && !std::ranges::includes(resource.tags, spec_.tags)) lacking.push_back(resource.id);
    }
    set_tags(work_.api, lacking, spec_.tags);
  }

  Built describe() {
    auto& layout = built_.layout;
    const auto& head = built_.head = head_.get();
    const auto found = [](auto& ids, const Zone& zone) {
      return ids.contains(zone.name) ? ids[zone.name].get() : "";
    };
    for (auto& zone : layout.zones) {
      zone.head_subnet = found(subnets_["public"], zone);
      zone.node_subnet = found(subnets_["private"], zone);
      zone.placement = found(placements_, zone);
      zone.file_server = found(file_servers_, zone);
    }
    // Traffic to the head's files is free only within its zone.
    std::ranges::stable_partition(layout.zones, [&](const Zone& zone) {
      return zone.name == text(head.facts, "placement/availabilityZone");
    });
    layout.vpc = vpc_.get();
    layout.inside = inside_.get();
    layout.node_profile = profile_for(work_.site, "node");
    layout.head_address = text(head.facts, "privateIpAddress");
    layout.volume = volume_.get();
    layout.fsx = fsx_.valid() ? fsx_.get() : "";
    layout.server_volumes.clear();
    for (const auto& volume : server_volumes_) layout.server_volumes.push_back(volume.get());
    layout.door = door_of(head);
    layout.host_key = head.tag(tag::host_key);
    const auto* data = work_.have.find("data");
    const auto* restored = snapshot_to_restore(work_.have);
    built_.data_is_new = data == nullptr
                             ? restored == nullptr
                             : data->tag(tag::formatted).empty() && text(data->facts, "snapshotId").empty();
    if (restored != nullptr) {
      built_.warnings.push_back({"storage", Finding::Level::warning,
                                 "the data volume had gone, and is restored from the snapshot of " +
                                     format_time(parse_utc(text(restored->facts, "startTime"))),
                                 ""});
    }
    if (const auto type = text(head.facts, "instanceType"); type != spec_.head.type) {
      built_.warnings.push_back(
          {"head", Finding::Level::warning,
           fmt::format("the head is a {} for now, and not a {}", type, spec_.head.type),
           "It changes at the next `muster pause` and `muster resume`, if AWS has one."});
    }
    return std::move(built_);
  }

  const Work& work_;
  const ClusterSpec& spec_;
  const HeadKeys& keys_;
  Built built_;
  Id vpc_, gateway_, inside_, opened_, door_, volume_, fsx_;
  std::vector<Id> server_volumes_;
  std::map<std::string, Id> tables_, placements_, file_servers_;
  std::map<std::string, std::map<std::string, Id>> subnets_;  ///< by side, then by zone
  std::shared_future<Resource> launched_, head_;
  os::Tasks tasks_;
};

/// A lost reply can leave a second VPC, and an interrupted command some parts in it. `down` removes those.
void keep_to_one_network(Inventory& inventory) {
  const auto vpc_of = [](const Resource& each) {
    return text(each.facts, each.kind == Kind::gateway ? "attachmentSet/0/vpcId" : "vpcId");
  };
  std::string chosen;
  for (const char* part : {"vpc", "inside", "head"}) {
    if (const auto* witness = inventory.find(part)) chosen = vpc_of(*witness);
  }
  std::erase_if(inventory.all, [&](const Resource& each) {
    return !chosen.empty() && !vpc_of(each).empty() && vpc_of(each) != chosen;
  });
}

Built attempt(const Api& api, const Site& site, Layout layout, const HeadKeys& keys, const Show& show) {
  Inventory have;
  {
    os::Tasks tasks;
    const auto listed_all = tasks.start([&] {
      have = take_inventory(api, site.id);
      keep_to_one_network(have);
    });
    survey(api, site.spec, [&]() -> const Inventory& { return listed_all.get(), have; }, layout);
  }
  const Work work{api, site, layout, have};
  auto built = Builder(work, keys).run(show);
  const auto& network = site.spec.network;
  const auto* address = have.find("nat-address");
  const Unwanted surplus = [&](const Resource& each) {
    if (each.kind == Kind::nat) return !network.dedicated_nat;
    if (each.kind == Kind::address)
      return !network.dedicated_nat || (address != nullptr && each.id != address->id);
    if (each.kind == Kind::peering) return each.part() != "peering-" + network.peer;
    return each.part() == "head" && each.id != built.head.id;
  };
  if (std::ranges::any_of(have.all, surplus)) sweep(api, site.id, surplus, false, show);
  return built;
}

}  // namespace

Built build_site(const Api& api, const Site& site, const Layout& layout, const HeadKeys& keys,
                 bool interrupted, const Show& show) {
  for (int tries = 1;; ++tries, interrupted = true) {
    if (interrupted) {
      show("Looking for what is already there");
      std::this_thread::sleep_for(listing_lag());
    }
    try {
      return attempt(api, site, layout, keys, show);
    } catch (const Failure& failure) {
      // Either means that something exists whose id is not known.
      if (tries == 5 || (failure.sort != Failure::Sort::unknown && failure.sort != Failure::Sort::exists))
        throw;
    }
  }
}

}  // namespace muster::aws
