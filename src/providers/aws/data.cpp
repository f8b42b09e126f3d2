#include "providers/aws/data.h"

#include <fmt/format.h>

#include "model/cluster_file.h"

namespace muster::aws {
namespace {

void grow(const Work& work, const Resource* volume, Bytes size) {
  if (volume == nullptr || number(volume->facts, "size") * gibibyte >= size) return;
  try {
    work.api.ec2("ModifyVolume", {{"VolumeId", volume->id}, {"Size", size / gibibyte}});
  } catch (const Failure& failure) {
    if (!failure.code.contains("Modification")) throw;
    throw Error(failure.what(),
                "A volume can grow only once its last growth has settled, and four times a day. Try again in "
                "some hours, or change the size back.");
  }
}

}  // namespace

const Resource* snapshot_to_restore(const Inventory& have) {
  auto snapshots = have.every("snapshot");
  std::erase_if(snapshots, [](const Resource* each) { return each->state != "completed"; });
  if (have.find("data") != nullptr || snapshots.empty()) return nullptr;
  return *std::ranges::max_element(snapshots, {},
                                   [](const Resource* each) { return text(each->facts, "startTime"); });
}

std::string make_volume(const Work& work, const std::string& zone) {
  const auto size = work.spec().storage.size;
  grow(work, work.have.find("data"), size);
  Json request{
      {"AvailabilityZone", zone}, {"Size", size / gibibyte}, {"VolumeType", "gp3"}, {"Encrypted", true}};
  if (const auto* snapshot = snapshot_to_restore(work.have)) {
    request.update({{"SnapshotId", snapshot->id},
                    {"Size", std::max(size / gibibyte, number(snapshot->facts, "volumeSize"))}});
  }
  request["ClientToken"] = work.token({request, work.tags("data")});
  return work.part("data", {"CreateVolume", "volume", "volumeId"}, request);
}

std::string make_server_volume(const Work& work, const FileSystem& files, int server,
                               const std::string& zone) {
  const auto part = fmt::format("parallel-{}", server);
  grow(work, work.have.find(part), files.disk());
  Json request{{"AvailabilityZone", zone},
               {"Size", files.disk() / gibibyte},
               {"VolumeType", "gp3"},
               {"Encrypted", true}};
  const Tags tags{{tag::file_system, fmt::format("{} {} {}", files.name, files.life, files.servers)}};
  request["ClientToken"] = work.token({request, work.tags(part, tags)});
  return work.part(part, {"CreateVolume", "volume", "volumeId"}, request, tags);
}

std::vector<FileSystem> file_systems_in(const Inventory& have) {
  std::vector<FileSystem> all;
  for (const auto& resource : have.all) {
    const auto label = resource.tag(tag::file_system);
    const auto words = split(label, " ");
    // Tags are anybody's text.
    if (words.size() < 2 || is_leaving(resource.state) || !is_name(std::string(words[0])) ||
        !is_name("a" + std::string(words[1])))
      continue;
    FileSystem files{.name = std::string(words[0]),
                     .path = fmt::format("/{}", words[0]),
                     .size = gibibyte,
                     .life = std::string(words[1])};
    if (resource.kind == Kind::fsx) {
      files.kind = FileSystem::Kind::fsx;
      files.size = number(resource.facts, "StorageCapacity") * gibibyte;
    } else {
      files.servers =
          static_cast<int>(std::clamp<std::int64_t>(parse_integer(words.back()).value_or(1), 1, 1000));
      // The least that needs such volumes.
      for (const auto disk = number(resource.facts, "size") * gibibyte; files.disk() < disk;)
        files.size += gibibyte;
    }
    if (!std::ranges::contains(all, files.kind, &FileSystem::kind)) all.push_back(files);
  }
  return all;
}

void forget_deleted(Site& site, const Inventory& have) {
  const auto existing = file_systems_in(have);
  for (const auto& files : auto(site.spec.file_systems)) {
    if (files.is_own() && !std::ranges::contains(existing, files.life, &FileSystem::life))
      forget(site, files.kind);
  }
}

std::string holdings_of(const FileSystem& files) {
  return files.kind == FileSystem::Kind::fsx
             ? format_bytes(files.size) + " of FSx"
             : fmt::format("{} of {}", counted(files.servers, "disk"), format_bytes(files.disk()));
}

void grow_head_disk(const Work& work) { grow(work, work.have.find("head-disk"), work.spec().head.disk); }

void attach_volume(const Work& work, const std::string& volume, const std::string& head) {
  const auto has_it = [&](const Resource& now) {
    return text(now.facts, "attachmentSet/0/instanceId") == head;
  };
  if (const auto* known = work.have.find("data"); known != nullptr && has_it(*known)) return;
  // The first try may have worked unseen, and then the volume is "in use" for good.
  await("the data volume to be free", 15min, [&] {
    const Json attachment{{"VolumeId", volume}, {"InstanceId", head}, {"Device", "/dev/sdf"}};
    if (tolerating({Failure::Sort::busy, Failure::Sort::absent, Failure::Sort::exists},
                   [&] { work.api.ec2("AttachVolume", attachment); }))
      return true;
    return std::ranges::any_of(
        look_up(work.api, Kind::volume, {{tag::id, work.site.id}, {tag::part, "data"}}), has_it);
  });
}

std::string make_file_system(const Work& work) {
  const auto* known = work.have.find("files");
  if (known != nullptr && known->state == "available") return known->id;
  const auto id = known != nullptr ? known->id
                                   : text(work.api.efs("CreateFileSystem", "POST", "file-systems",
                                                       {{"CreationToken", "muster-" + work.site.id},
                                                        {"Encrypted", true},
                                                        {"ThroughputMode", "elastic"},
                                                        {"Tags", tag_list(work.tags("files"))}}),
                                          "FileSystemId");
  return await_part(work.api, work.site.id, Kind::file_system, id, "the file system",
                    [](const Resource& now) { return now.state == "available"; })
      .id;
}

Json mount_targets(const Api& api, const std::string& file_system) {
  return all_pages("MountTargets", "NextMarker", [&](const std::string& marker) {
    return api.efs("DescribeMountTargets", "GET",
                   fmt::format("mount-targets?FileSystemId={}{}", file_system,
                               marker.empty() ? "" : "&Marker=" + os::web::escape(marker)));
  });
}

std::string make_mount_target(const Work& work, const std::string& file_system, const std::string& zone,
                              const std::string& subnet, const std::string& group) {
  std::string address;
  await("the file system in " + zone, 15min, [&] {
    for (const auto& target : mount_targets(work.api, file_system)) {
      if (text(target, "AvailabilityZoneName") != zone) continue;
      address = text(target, "IpAddress");
      return text(target, "LifeCycleState") == "available";
    }
    tolerating({Failure::Sort::exists}, [&] {
      once_visible([&] {
        return work.api.efs(
            "CreateMountTarget", "POST", "mount-targets",
            {{"FileSystemId", file_system}, {"SubnetId", subnet}, {"SecurityGroups", one(group)}});
      });
    });
    return false;
  });
  return address;
}

}  // namespace muster::aws
