#pragma once

#include <string>

#include "model/file_system.h"
#include "os/file.h"

/// Each creates its mount point if need be.
namespace muster::local {

void mount_new(const std::string& type, const os::Path& target, const std::string& options = {});

enum class Access { read, write };

/// Shows `source`, and whatever is mounted below it, at `target`.
void bind(const os::Path& source, const os::Path& target, Access access);

/// Shows the host's folder with `extra`'s files added, read-only.
void merge(const os::Path& extra, const os::Path& host, const os::Path& target);

/// Where the host has mounted it, since a machine here may not. Throws an input Error if it has not.
os::Path host_mount_of(const FileSystem& files);

/// Makes `root` the root, and lets go of everything outside it.
void pivot(const os::Path& root);

}  // namespace muster::local
