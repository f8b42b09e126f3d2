#pragma once

#include <vector>

#include "model/file_system.h"
#include "model/node.h"
#include "os/file.h"

/// The files that a site's machines see: the host's system software, and nothing else of the host.
namespace muster::local {

/// A file system that the host has mounted, and machines are to see.
struct HostMount {
  os::Fd folder;
  FileSystem files;
};

/// Opened while the host's own rights still apply, since the site's root may not pass through their parents.
struct ImageSources {
  os::Fd volume;
  os::Fd packages;
  os::Fd program;
  std::vector<os::Path> hidden;  ///< private folders, in case they lie inside the system's
  std::vector<HostMount> mounts;
};

/// Where the keeper sees the site's volume.
inline const os::Path volume = "/volume";

/// In the keeper's new mount namespace: builds the root that all machines share, and moves into it.
void enter_image(const ImageSources& sources);

/// In a machine's new namespaces: adds its own /etc, /tmp, /proc and so on, and its share of the volume.
void enter_machine(Role role, Bytes memory, const os::Path& console);

}  // namespace muster::local
