#include "providers/aws/inventory.h"

#include <fmt/format.h>

#include "os/tasks.h"

namespace muster::aws {
namespace {

struct Listing {
  const char* action;
  const char* list;
  const char* id;
  const char* state = "state";
};

/// In the order of Kind.
constexpr std::array listings{
    Listing{"DescribeInstances", "reservationSet", "instanceId", "instanceState/name"},
    Listing{"DescribeImages", "imagesSet", "imageId", "imageState"},
    Listing{"DescribeNatGateways", "natGatewaySet", "natGatewayId"},
    Listing{"DescribeVpcEndpoints", "vpcEndpointSet", "vpcEndpointId"},
    Listing{"DescribeVpcPeeringConnections", "vpcPeeringConnectionSet", "vpcPeeringConnectionId",
            "status/code"},
    Listing{"DescribeFileSystems", "FileSystems", "FileSystemId", "LifeCycleState"},
    Listing{"DescribeFileSystems", "FileSystems", "FileSystemId", "Lifecycle"},
    Listing{"DescribeAddresses", "addressesSet", "allocationId"},
    Listing{"DescribePlacementGroups", "placementGroupSet", "groupName"},
    Listing{"DescribeSnapshots", "snapshotSet", "snapshotId", "status"},
    Listing{"DescribeVolumes", "volumeSet", "volumeId", "status"},
    Listing{"DescribeSubnets", "subnetSet", "subnetId"},
    Listing{"DescribeInternetGateways", "internetGatewaySet", "internetGatewayId"},
    Listing{"DescribeRouteTables", "routeTableSet", "routeTableId"},
    Listing{"DescribeSecurityGroups", "securityGroupInfo", "groupId"},
    Listing{"DescribeVpcs", "vpcSet", "vpcId"},
};

const Listing& listing_of(Kind kind) { return listings.at(static_cast<std::size_t>(kind)); }

Resource resource_from(Kind kind, Json facts) {
  Resource resource{kind, text(facts, listing_of(kind).id), lower(text(facts, listing_of(kind).state))};
  for (const auto& each : items(facts, "tagSet")) resource.tags[text(each, "key")] = text(each, "value");
  for (const auto& each : items(facts, "Tags")) resource.tags[text(each, "Key")] = text(each, "Value");
  resource.facts = std::move(facts);
  return resource;
}

/// These stay listed for a while.
bool has_ended(const Resource& resource) {
  const bool never_came =
      resource.state == "failed" && resource.kind != Kind::image && resource.kind != Kind::fsx;
  return never_came || std::ranges::contains(split("terminated deleted deregistered rejected expired", " "),
                                             resource.state);
}

Json file_systems(const Api& api) {
  auto all = Json::array();
  // Whoever may not list them has not made one.
  tolerating({Failure::Sort::denied}, [&] {
    all = all_pages("FileSystems", "NextMarker", [&](const std::string& marker) {
      return api.efs("DescribeFileSystems", "GET",
                     marker.empty() ? "file-systems" : "file-systems?Marker=" + os::web::escape(marker));
    });
  });
  return all;
}

Json describe(const Api& api, Kind kind, const Tags& tags) {
  if (kind == Kind::file_system) return file_systems(api);
  if (kind == Kind::fsx) {
    return all_pages("FileSystems", "NextToken", [&](const std::string& token) {
      return api.fsx("DescribeFileSystems", token.empty() ? Json::object() : Json{{"NextToken", token}});
    });
  }
  std::map<std::string, Strings> wanted;
  for (const auto& [key, value] : tags)
    value == "*" ? wanted["tag-key"] = {key} : wanted["tag:" + key] = {value};
  Json parameters{{"Filter", filters(wanted)}};
  if (kind == Kind::image || kind == Kind::snapshot) parameters["Owner"] = one("self");
  if (kind == Kind::instance || kind == Kind::volume)
    parameters["MaxResults"] = kind == Kind::instance ? 1000 : 500;
  if (kind != Kind::placement) return api.ec2_all(listing_of(kind).action, parameters, listing_of(kind).list);
  // They cost nothing, and clouds that imitate EC2 often lack them.
  Json groups;
  tolerating({Failure::Sort::unknown, Failure::Sort::other}, [&] {
    groups = api.briefly().ec2_all(listing_of(kind).action, parameters, listing_of(kind).list);
  });
  return groups;
}

}  // namespace

std::string Resource::tag(const std::string& key) const { return tags.contains(key) ? tags.at(key) : ""; }

bool Resource::is_data() const {
  return part() == "data" || part() == "snapshot" || part() == "files" || part() == "fsx" ||
         part().starts_with("parallel-");
}

bool Inventory::keeps(const Resource& resource) const {
  const auto* fsx = find("fsx");
  return resource.is_data() ||
         (fsx != nullptr && (resource.part() == "inside" || resource.id == text(fsx->facts, "VpcId") ||
                             resource.id == text(fsx->facts, "SubnetIds/0")));
}

bool is_leaving(const std::string& state) {
  return state == "shutting-down" || state == "terminated" || state == "deleting" || state == "deleted";
}

std::vector<const Resource*> Inventory::every(const std::string& part) const {
  std::vector<const Resource*> found;
  for (const auto& resource : all) {
    if (resource.part() == part && !is_leaving(resource.state)) found.push_back(&resource);
  }
  return found;
}

const Resource* Inventory::find(const std::string& part) const {
  const auto found = every(part);
  // A lost reply can leave a twin. The one that is in use is the real one.
  const auto used = std::ranges::find_if(found, [](const Resource* each) {
    return !items(each->facts, "attachmentSet").empty() || !text(each->facts, "associationId").empty() ||
           items(each->facts, "blockDeviceMapping").size() > 1 || !each->tag(tag::formatted).empty();
  });
  return used != found.end() ? *used : found.empty() ? nullptr : found[0];
}

std::vector<Resource> instances_in(const Json& reservation) {
  std::vector<Resource> instances;
  for (const auto& facts : items(reservation, "instancesSet"))
    instances.push_back(resource_from(Kind::instance, facts));
  return instances;
}

std::vector<Resource> look_up(const Api& api, Kind kind, const Tags& tags, bool also_ended) {
  std::vector<Resource> found;
  for (auto& facts : describe(api, kind, tags)) {
    if (kind == Kind::instance) {
      std::ranges::move(instances_in(facts), std::back_inserter(found));
    } else {
      found.push_back(resource_from(kind, std::move(facts)));
    }
  }
  // Checked here as well: a filter that a server ignored must never get another's things deleted.
  std::erase_if(found, [&](const Resource& resource) {
    const auto differs = [&](const auto& wanted) {
      return wanted.second == "*" ? !resource.tags.contains(wanted.first)
                                  : resource.tag(wanted.first) != wanted.second;
    };
    return std::ranges::any_of(tags, differs) || (has_ended(resource) && !also_ended);
  });
  return found;
}

std::vector<Resource> heads_of(const Api& api, const std::string& site_id) {
  return look_up(api, Kind::instance, {{tag::id, site_id}, {tag::part, "head"}});
}

Inventory take_inventory(const Api& api, const std::string& site_id) {
  std::array<std::vector<Resource>, listings.size()> by_kind;
  os::in_parallel(by_kind.size(), [&](std::size_t kind) {
    if (static_cast<Kind>(kind) != Kind::fsx)
      by_kind.at(kind) = look_up(api, static_cast<Kind>(kind), {{tag::id, site_id}});
  });
  // Other clusters then need no right to FSx, nor a cloud that has it.
  if (std::ranges::any_of(by_kind.at(std::to_underlying(Kind::group)),
                          [](const Resource& each) { return !each.tag(tag::fsx).empty(); }))
    by_kind.at(std::to_underlying(Kind::fsx)) = look_up(api, Kind::fsx, {{tag::id, site_id}});
  Inventory inventory;
  for (auto& some : by_kind) std::ranges::move(some, std::back_inserter(inventory.all));
  std::ranges::sort(inventory.all, {}, &Resource::id);
  return inventory;
}

Resource await_part(const Api& api, const std::string& site_id, Kind kind, const std::string& id,
                    const std::string& what, const std::function<bool(const Resource&)>& done) {
  Resource latest;
  Tags tags{{tag::id, site_id}};
  if (kind == Kind::instance || kind == Kind::volume)
    tags[tag::part] = kind == Kind::instance ? "head" : "data";
  await(what, kind == Kind::fsx ? 45min : 15min, [&] {
    const auto all = look_up(api, kind, tags, true);
    const auto found = std::ranges::find(all, id, &Resource::id);
    if (found == all.end()) return false;
    latest = *found;
    if (done(latest)) return true;
    if (!has_ended(latest) && latest.state != "error") return false;
    throw Error(fmt::format("while waiting for {}, AWS reports it as {}: {}{}{}", what, latest.state,
                            text(latest.facts, "stateReason/message"), text(latest.facts, "failureMessage"),
                            text(latest.facts, "status/message")),
                "`muster up` tries again.");
  });
  return latest;
}

}  // namespace muster::aws
