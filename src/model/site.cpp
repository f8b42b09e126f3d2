#include "model/site.h"

#include <fmt/format.h>

#include <algorithm>

namespace muster {

Strings own_folders(const ClusterSpec& spec) {
  Strings folders{"/home", "/shared"};
  for (const auto& files : spec.file_systems) {
    if (files.is_own()) folders.push_back(files.path);
  }
  return folders;
}

std::vector<Finding> keep_file_systems(const std::vector<FileSystem>& existing, ClusterSpec& wish) {
  std::vector<Finding> warnings;
  for (const auto& old : existing) {
    if (!old.is_own()) continue;
    const auto files = std::ranges::find(wish.file_systems, old.kind, &FileSystem::kind);
    const auto remove = fmt::format(
        "To do without its files, run `muster pause` and `muster data delete {}` first.", old.name);
    if (files == wish.file_systems.end()) {
      throw input_error(
          fmt::format("cluster {} has the file system {}, which this file lacks", wish.name, old.name),
          "Put it back under 'storage:'. " + remove);
    }
    if (files->servers != old.servers) {
      throw input_error(fmt::format("the files of {} are spread over {}, and muster does not move them",
                                    old.name, counted(old.servers, "server")),
                        fmt::format("Write 'servers: {}'; its size and its servers' type can change. {}",
                                    old.servers, remove));
    }
    if (files->size < old.size) {
      warnings.push_back(
          {"storage", Finding::Level::warning,
           fmt::format("{} stays at {}, since it cannot shrink", old.name, format_bytes(old.size)), ""});
      files->size = old.size;
    }
    files->life = old.life;
  }
  return warnings;
}

void forget(Site& site, FileSystem::Kind kind) {
  const auto is_it = [&](const FileSystem& each) { return each.kind == kind; };
  if (const auto* files = site.spec.file_system(kind))
    site.spec.overheads.stored = site.spec.overheads.stored - files->hourly;
  std::erase_if(site.spec.file_systems, is_it);
  if (site.wish) std::erase_if(site.wish->file_systems, is_it);
}

Money total(const std::vector<Charge>& charges) {
  Money sum;
  for (const auto& charge : charges) sum = sum + charge.hourly;
  return sum;
}

}  // namespace muster
