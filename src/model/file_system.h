#pragma once

#include <string>

#include "base/units.h"

namespace muster {

/// Files that every machine has, besides /home and /shared.
struct FileSystem {
  /// muster makes the first two. The rest are somebody else's, and are only mounted.
  enum class Kind { parallel, fsx, nfs, lustre, beegfs, orangefs };

  std::string name{};
  Kind kind = Kind::parallel;
  std::string path{};
  std::string address{};  ///< as mount(8) takes it
  std::string options{};
  bool read_only = false;
  Bytes size = 100 * gibibyte;  ///< what it holds
  int servers = 3;
  int standby = 1;
  Money hourly{};      ///< of its storage. A provider fills it in.
  std::string life{};  ///< random, and the same for as long as its disks exist

  bool operator==(const FileSystem&) const = default;

  bool is_own() const { return kind <= Kind::fsx; }
  /// Of each server's. Every file is on two of them, unless there is only one.
  Bytes disk() const {
    const Bytes share = size * (servers > 1 ? 2 : 1) / servers;
    // The disk's own file system takes a fiftieth, and Gluster keeps as much free.
    return (share + share / 20 + gibibyte - 1) / gibibyte * gibibyte;
  }
};
constexpr auto names(FileSystem::Kind) { return "parallel fsx nfs lustre beegfs orangefs"; }

}  // namespace muster
