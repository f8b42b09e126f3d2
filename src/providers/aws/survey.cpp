#include "providers/aws/survey.h"

#include <fmt/format.h>

#include <set>

#include "os/tasks.h"
#include "providers/aws/types.h"

namespace muster::aws {
namespace {

constexpr const char* debian_account = "136693071363";
/// Each more is another chance of capacity, and five more calls.
constexpr std::size_t enough_zones = 4;

Image find_image(const Api& api, const std::string& system, const Group& group) {
  const bool arm = group.arch == "aarch64";
  const auto official = fmt::format("{}-{}-2*", system, arm ? "arm64" : "amd64");
  Json wanted;
  if (group.image.starts_with("ami-")) {
    wanted = {{"ImageId", one(group.image)}};
  } else {
    // Anyone can publish an image under any name, so a name is looked for only among trusted ones.
    wanted = {{"Owner", group.image.empty() ? one(debian_account) : Json{"self", debian_account}},
              {"Filter", filters({{"name", {group.image.empty() ? official : group.image}},
                                  {"state", {"available"}}})}};
  }
  Json newest;
  tolerating({Failure::Sort::absent, Failure::Sort::other}, [&] {
    for (const auto& image : api.ec2_all("DescribeImages", wanted, "imagesSet")) {
      if (newest.is_null() || text(image, "creationDate") > text(newest, "creationDate")) newest = image;
    }
  });
  if (newest.is_null()) {
    throw input_error(fmt::format("there is no image {} in {}",
                                  in_quotes(group.image.empty() ? official : group.image), api.region),
                      "An image belongs to one region. Name a Debian image of this one with 'image:'.");
  }
  if ((text(newest, "architecture") == "arm64") != arm) {
    throw input_error(fmt::format("image {} is for {}, and {} is {}", group.image,
                                  text(newest, "architecture"), group.type, group.arch),
                      fmt::format("Give {} an 'image:' of its own.", group.name));
  }
  Image image{text(newest, "imageId"), text(newest, "rootDeviceName")};
  for (const auto& disk : items(newest, "blockDeviceMapping")) {
    if (text(disk, "deviceName") == image.device) image.size = number(disk, "ebs/volumeSize") * gibibyte;
  }
  return image;
}

/// By name. Local and Wavelength zones are left out.
std::vector<Zone> find_zones(const Api& api, const Strings& types) {
  os::Tasks tasks;
  const auto listing = tasks.start([&] {
    return api.ec2("DescribeAvailabilityZones",
                   {{"Filter", filters({{"zone-type", {"availability-zone"}}})}});
  });
  std::map<std::string, Strings> offered;
  for (const auto& batch : batches(types, 200)) {
    const Json wanted{{"LocationType", "availability-zone"}, {"Filter", filters({{"instance-type", batch}})}};
    for (const auto& offer :
         api.ec2_all("DescribeInstanceTypeOfferings", wanted, "instanceTypeOfferingSet")) {
      offered[text(offer, "location")].push_back(text(offer, "instanceType"));
    }
  }
  std::vector<Zone> zones;
  for (const auto& name : texts(listing.get(), "availabilityZoneInfo", "zoneName")) {
    std::ranges::sort(offered[name]);
    zones.push_back({name, offered[name]});
  }
  std::ranges::sort(zones, {}, &Zone::name);
  return zones;
}

/// What the default route of a subnet leads to: "igw-...", "nat-..." and so on. Empty if it has none.
std::string way_out(const std::string& subnet, const Json& tables) {
  const Json* used = nullptr;
  for (const auto& table : tables) {
    for (const auto& link : items(table, "associationSet")) {
      if (text(link, "subnetId") == subnet || (text(link, "main") == "true" && used == nullptr))
        used = &table;
    }
  }
  if (used == nullptr) return {};
  for (const auto& route : items(*used, "routeSet")) {
    if (text(route, "destinationCidrBlock") == "0.0.0.0/0" && text(route, "state") != "blackhole")
      return text(route, "gatewayId") + "-";
  }
  return {};
}

/// The head goes in a public subnet if there is one, and nodes in private ones that have a way out if there
/// are any.
void use_own_subnets(const Api& api, const Network& network, Layout& layout) {
  auto subnets =
      api.ec2_all("DescribeSubnets",
                  {{"Filter", network.subnets.empty() ? filters({{"vpc-id", {network.vpc}}})
                                                      : filters({{"subnet-id", network.subnets}})}},
                  "subnetSet");
  const auto vpcs = texts(subnets, "", "vpcId");
  const auto vpc = network.vpc.empty() && !vpcs.empty() ? vpcs[0] : network.vpc;
  if (vpcs.empty() || vpcs.size() < network.subnets.size() ||
      std::cmp_less(std::ranges::count(vpcs, vpc), vpcs.size())) {
    throw input_error(fmt::format("the subnets under 'network:' are not all in one VPC in {}", api.region),
                      "Check the ids and the region.");
  }
  layout.vpc = vpc;
  const auto tables =
      api.ec2_all("DescribeRouteTables", {{"Filter", filters({{"vpc-id", {vpc}}})}}, "routeTableSet");
  // The largest of each sort wins.
  std::map<std::pair<std::string, bool>, std::pair<std::int64_t, std::string>> best;
  for (const auto& subnet : subnets) {
    const auto out = way_out(text(subnet, "subnetId"), tables);
    if (out.empty()) continue;
    auto& entry = best[{text(subnet, "availabilityZone"), out.starts_with("igw-")}];
    entry = std::max(entry,
                     std::pair(-parse_integer(split(text(subnet, "cidrBlock"), "/").back()).value_or(0) + 33,
                               text(subnet, "subnetId")));
  }
  if (best.empty())
    throw input_error(fmt::format("no subnet of {} has a route to the internet", vpc),
                      "Machines need one to install packages, and the head to call AWS.");
  layout.public_head = std::ranges::any_of(best, [](const auto& entry) { return entry.first.second; });
  layout.public_nodes = std::ranges::all_of(best, [](const auto& entry) { return entry.first.second; });
  layout.range = fmt::format("{}", fmt::join(ranges_of(api, vpc), " "));
  for (auto& zone : layout.zones) {
    zone.head_subnet = best[{zone.name, layout.public_head}].second;
    zone.node_subnet = best[{zone.name, layout.public_nodes}].second;
  }
}

/// Those that are in use, then those that offer most, and any that is the only one to offer a type.
void choose_zones(const ClusterSpec& spec, const Inventory& existing, bool own_network,
                  std::vector<Zone>& zones) {
  const auto* data = existing.find("data");
  const auto* head = existing.find("head");
  const auto home = data != nullptr   ? text(data->facts, "availabilityZone")
                    : head != nullptr ? text(head->facts, "placement/availabilityZone")
                                      : "";
  const auto offers = [](const Zone& zone, const std::string& type) {
    return std::ranges::contains(zone.types, type);
  };
  const auto in_use = [&](const Zone& zone) { return existing.find("private-" + zone.name) != nullptr; };
  std::ranges::stable_sort(zones, std::greater(), [&](const Zone& zone) {
    const auto groups_served =
        std::ranges::count_if(spec.groups, [&](const Group& group) { return offers(zone, group.type); });
    return std::tuple(zone.name == home, offers(zone, spec.head.type), offers(zone, spec.server.type),
                      groups_served, in_use(zone), zone.types.size());
  });
  std::vector<Zone> chosen;
  const auto served = [&](const Group& group) {
    return std::ranges::any_of(chosen, [&](const Zone& zone) {
      return offers(zone, group.type) && (!own_network || !zone.node_subnet.empty());
    });
  };
  for (const auto& zone : zones) {
    const bool needed = !spec.automatic && std::ranges::any_of(spec.groups, [&](const Group& group) {
      return offers(zone, group.type) && !served(group);
    });
    if (own_network ? zone.head_subnet.size() + zone.node_subnet.size() > 0
                    : needed || in_use(zone) || zone.name == home ||
                          (chosen.size() < enough_zones && !zone.types.empty())) {
      chosen.push_back(zone);
    }
  }
  for (const auto& group : spec.groups) {
    if (!served(group) && !spec.automatic)
      throw input_error(fmt::format("no zone that the cluster can use offers {}", group.type),
                        "Choose another type or region.");
  }
  if (!home.empty() && (chosen[0].name != home || (own_network && chosen[0].head_subnet.empty()))) {
    throw input_error(
        fmt::format("the cluster's data is in zone {}, where the network has no subnet for the head", home),
        "Add one, or leave out 'network:'.");
  }
  if (!spec.server.type.empty() &&
      (!offers(chosen[0], spec.server.type) || (own_network && chosen[0].node_subnet.empty()))) {
    throw input_error(
        fmt::format("storage servers must be in the head's zone, {}, which has no {} or no subnet for nodes",
                    chosen[0].name, spec.server.type),
        "Give the file system another 'type:'.");
  }
  zones = std::move(chosen);
}

}  // namespace

Strings ranges_of(const Api& api, const std::string& vpc) {
  const auto found = api.ec2_all("DescribeVpcs", {{"Filter", filters({{"vpc-id", {vpc}}})}}, "vpcSet");
  if (found.empty())
    throw input_error(fmt::format("this account has no VPC {} in {}", vpc, api.region),
                      "Check the id and the region.");
  Strings ranges;
  for (const auto& range : items(found[0], "cidrBlockAssociationSet")) {
    if (text(range, "cidrBlockState/state") == "associated") ranges.push_back(text(range, "cidrBlock"));
  }
  return ranges;
}

void survey(const Api& api, const ClusterSpec& spec, const std::function<const Inventory&()>& existing,
            Layout& layout) {
  const bool own_network = spec.network.is_borrowed();
  layout.images.clear();
  layout.range = spec.network.range;
  layout.public_head = true;
  layout.public_nodes = false;
  {
    os::Tasks tasks;
    const auto find_for = [&](const Group& group) {
      if (const auto entry = layout.images.try_emplace(image_index(group)); entry.second) {
        tasks.start([&, entry, group] { entry.first->second = find_image(api, spec.os, group); });
      }
    };
    std::ranges::for_each(spec.all_groups(), find_for);
    layout.zones = find_zones(api, types_in(spec));
    if (own_network) use_own_subnets(api, spec.network, layout);
    tasks.finish();
  }
  choose_zones(spec, existing(), own_network, layout.zones);
}

}  // namespace muster::aws
