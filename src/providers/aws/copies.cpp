#include "providers/aws/copies.h"

#include <fmt/format.h>

namespace muster::aws {

std::vector<Copy> list_copies(const Api& api, const Site& site) {
  const auto state_of = [](const Resource& each) {
    return each.state == "pending"                                  ? Copy::State::pending
           : each.state == "available" || each.state == "completed" ? Copy::State::ready
                                                                    : Copy::State::failed;
  };
  const auto snapshots = look_up(api, Kind::snapshot, {{tag::id, site.id}});
  std::vector<Copy> copies;
  Strings image_disks;
  for (const auto& image : look_up(api, Kind::image, {{tag::id, site.id}})) {
    copies.push_back(
        {image.id, image.tag(tag::image_key), parse_utc(text(image.facts, "creationDate")), state_of(image)});
    std::ranges::move(texts(image.facts, "blockDeviceMapping", "ebs/snapshotId"),
                      std::back_inserter(image_disks));
  }
  for (const auto& snapshot : snapshots) {
    const auto taken = parse_utc(text(snapshot.facts, "startTime"));
    if (snapshot.is_data()) {
      copies.push_back({snapshot.id, "", taken, state_of(snapshot)});
    } else if (!std::ranges::contains(image_disks, snapshot.id) && snapshot.state != "pending" &&
               wall_time() > taken + 1h) {
      // Deregistering an image leaves its disk, and the bill for that.
      copies.push_back({snapshot.id, snapshot.tag(tag::image_key), taken, Copy::State::failed});
    }
  }
  return copies;
}

Copy take_copy(const Api& api, const Site& site, const Layout& layout, const std::string& machine,
               const std::string& key) {
  const auto tags = [&](const char* type, const char* part) {
    return tagging(type, tags_for(site, part, key.empty() ? Tags{} : Tags{{tag::image_key, key}}));
  };
  if (key.empty()) {
    return {text(api.ec2("CreateSnapshot", {{"VolumeId", layout.volume},
                                            {"TagSpecification", one(tags("snapshot", "snapshot"))}}),
                 "snapshotId"),
            key, wall_time()};
  }
  // The builder has synced its disk, and a restart would end it.
  const Json request{{"InstanceId", machine},
                     {"Name", fmt::format("muster-{}-{}", key, machine)},
                     {"NoReboot", true},
                     {"TagSpecification", {tags("image", "image"), tags("snapshot", "image-disk")}}};
  return {text(api.ec2("CreateImage", request), "imageId"), key, wall_time()};
}

void discard_copy(const Api& api, const Copy& copy) {
  const bool image = copy.id.starts_with("ami-");
  tolerating({Failure::Sort::absent}, [&] {
    api.ec2(image ? "DeregisterImage" : "DeleteSnapshot", {{image ? "ImageId" : "SnapshotId", copy.id}});
  });
}

}  // namespace muster::aws
