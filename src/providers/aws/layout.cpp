#include "providers/aws/layout.h"

#include <fmt/format.h>

namespace muster::aws {

MUSTER_DEFINE_JSON(Image, id, device, size)
MUSTER_DEFINE_JSON(Zone, name, types, head_subnet, node_subnet, placement, file_server)
MUSTER_DEFINE_JSON(Layout, account, endpoint, vpc, range, zones, images, public_head, public_nodes, inside,
                   node_profile, head_address, volume, fsx, server_volumes, door, host_key, set_up_with)

std::string image_index(const Group& group) { return group.arch + " " + group.image; }

bool Layout::serves(const Group& group) const {
  return std::ranges::any_of(zones,
                             [&](const Zone& zone) { return std::ranges::contains(zone.types, group.type); });
}

const Image& Layout::image_of(const Group& group) const {
  const auto found = images.find(image_index(group));
  if (found == images.end())
    throw Error(fmt::format("the cluster no longer has an image for group {}", group.name));
  return found->second;
}

Layout layout_of(const Site& site) {
  return site.layout.empty() ? Layout{} : Json::parse(site.layout).get<Layout>();
}

Tags tags_for(const Site& site, const std::string& part, const Tags& more) {
  auto tags = site.spec.tags;
  tags.insert({{tag::id, site.id},
               {tag::cluster, site.spec.name},
               {tag::holder, site.holder},
               {tag::login, site.owner},
               {tag::life, site.life},
               {tag::part, part}});
  // IAM takes keys that differ only in case for the same.
  if (std::ranges::none_of(tags, [](const auto& each) { return lower(each.first) == "name"; }))
    tags["Name"] = fmt::format("muster-{}-{}", site.spec.name, part);
  tags.insert(more.begin(), more.end());
  return tags;
}

Json tag_list(const Tags& tags) {
  auto list = Json::array();
  for (const auto& [key, value] : tags) list.push_back({{"Key", key}, {"Value", value}});
  return list;
}

Json tagging(const std::string& resource_type, const Tags& tags) {
  return {{"ResourceType", resource_type}, {"Tag", tag_list(tags)}};
}

}  // namespace muster::aws
