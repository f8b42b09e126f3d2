#include "model/storage_keys.h"

#include <algorithm>
#include <ranges>

#include "base/enum_names.h"
#include "model/cloud_keys.h"
#include "model/cluster_file.h"
#include "model/file_values.h"

namespace muster {
namespace {

using namespace file_values;
using Kind = FileSystem::Kind;

constexpr std::size_t file_system_limit = 20;
constexpr int server_limit = 32;
constexpr Bytes largest_disk = 16384 * gibibyte;

void read_data(Value value, Storage& storage) {
  std::optional<Bytes> size;
  value.read({
      {"kind", [&](Value v) { storage.managed = choice(v, {"disk", "managed", "efs"}) > 0; }},
      {"size", [&](Value v) { size = disk_size(v); }},
      {"snapshots", [&](Value v) { storage.snapshots = v.integer(0, 365); }},
  });
  // The head's own records still need a disk.
  storage.size = size.value_or(storage.managed ? 10 * gibibyte : storage.size);
}

std::string checked_mount_path(std::string path) {
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  const auto parts = split(path, "/");
  if (parts.size() < 2 || !parts[0].empty())
    throw input_error(fmt::format("{} does not start with a slash", in_quotes(path)),
                      "Write it like /scratch.");
  for (const auto part : parts | std::views::drop(1))
    checked_word(std::string(part), "a folder's name", "-_.", 64, "/scratch.");
  const auto taken = split(
      "bin boot dev etc home lib lib32 lib64 libx32 opt proc root run sbin shared software srv sys tmp usr "
      "var",
      " ");
  if (std::ranges::contains(taken, parts[1]))
    throw input_error(fmt::format("every machine needs /{} for itself", parts[1]), "Choose another 'path:'.");
  return path;
}

/// What each kind's address looks like.
std::string example_address(Kind kind) {
  switch (kind) {
    case Kind::lustre: return "10.0.0.5@tcp:/scratch";
    case Kind::beegfs: return "beegfs.example.org";
    case Kind::orangefs: return "tcp://io1.example.org:3334/orangefs";
    default: return "files.example.org:/export";
  }
}

std::string read_address(Value value, Kind kind) {
  const auto example = example_address(kind) + ".";
  auto address = word(value, "an address", "-_.:/@,+", 1000, example);
  if (address.contains(":/") != example.contains(":/") || address.contains("://") != example.contains("://"))
    throw value.error(fmt::format("that is no address of {}", name_of(kind)), "Write it like " + example);
  return address;
}

/// The sizes that FSx for Lustre has.
Bytes fsx_size(Bytes least) {
  constexpr Bytes step = 2400 * gibibyte;
  return least <= step / 2 ? step / 2 : (least + step - 1) / step * step;
}

Kind kind_of(Value value) {
  for (const auto& entry : value.entries()) {
    if (entry.key() == "kind")
      return static_cast<Kind>(choice(entry, {"parallel", "fsx", "nfs", "lustre", "beegfs", "orangefs"}));
  }
  throw value.key_error(
      fmt::format("file system {} has no kind", in_quotes(value.key())),
      "Write 'kind: parallel' for a new one, or 'kind: nfs' and the 'address:' of one of yours.");
}

FileSystem read_file_system(Value value, Group& server) {
  FileSystem files{.name = value.key(), .kind = kind_of(value)};
  YamlValue::Fields keys{{"kind", [](Value) {}},
                         {"path", [&](Value v) { files.path = v.as(checked_mount_path); }}};
  if (files.is_own()) {
    keys.emplace_back("size", [&](Value v) {
      files.size = (size(v, gibibyte, 100 * largest_disk) + gibibyte - 1) / gibibyte * gibibyte;
    });
  } else {
    keys.insert(
        keys.end(),
        {{"address", [&](Value v) { files.address = read_address(v, files.kind); }},
         {"options", [&](Value v) { files.options = word(v, "options", "-_.=,:/@", 500, "vers=3,nolock."); }},
         {"read_only", [&](Value v) { files.read_only = v.boolean(); }}});
  }
  if (files.kind == Kind::parallel) {
    keys.insert(keys.end(), {{"servers", [&](Value v) { files.servers = v.integer(1, server_limit); }},
                             {"standby", [&](Value v) { files.standby = v.integer(0, server_limit); }},
                             {"type", [&](Value v) { server.type = type_name(v); }}});
  }
  value.read(keys);
  try {
    checked_name(files.name);
    if (files.path.empty()) files.path = checked_mount_path("/" + files.name);
  } catch (const Error& cause) {
    throw value.key_error(cause.what(), cause.remedy());
  }
  if (!files.is_own() && files.address.empty()) {
    throw value.key_error(fmt::format("file system {} has no address", files.name),
                          fmt::format("Add one like 'address: {}'.", example_address(files.kind)));
  }
  if (files.kind == Kind::fsx) files.size = fsx_size(files.size);
  if (files.kind == Kind::parallel && files.disk() > largest_disk) {
    throw value.key_error(
        fmt::format("each server would need a disk of more than {}", format_bytes(largest_disk)),
        "Ask for more servers.");
  }
  return files;
}

}  // namespace

void read_storage(const YamlValue& value, ClusterSpec& spec) {
  for (const auto& entry : value.entries()) {
    if (entry.key() == "data") {
      read_data(entry, spec.storage);
      continue;
    }
    const auto files = read_file_system(entry, spec.server);
    for (const auto& other : spec.file_systems) {
      if ((files.path + "/").starts_with(other.path + "/") || other.path.starts_with(files.path + "/"))
        throw entry.key_error(fmt::format("{} and {} overlap", other.path, files.path),
                              "Give one another 'path:'.");
      if (files.is_own() && files.kind == other.kind)
        throw entry.key_error(fmt::format("a cluster has one file system of kind {}", name_of(files.kind)));
    }
    if (spec.file_systems.size() == file_system_limit)
      throw entry.key_error(fmt::format("a cluster has at most {} further file systems", file_system_limit));
    spec.file_systems.push_back(files);
  }
}

}  // namespace muster
