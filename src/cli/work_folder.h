#pragma once

#include "base/json.h"
#include "cli/terminal.h"
#include "os/ssh.h"

namespace muster::cli {

/// A copy of a folder of this machine in the cluster home, for one `muster run`.
struct WorkFolder {
  std::string local;
  std::string remote;  ///< relative to the cluster home
  Time began;          ///< a file here that is newer than this is never overwritten

  Strings staged{};  ///< where input is copied to on the cluster, which is no result

  /// Throws an input Error if the current folder is too much to send.
  static WorkFolder of_current_folder();

  /// `private_folder` is never sent. Returns warnings.
  Strings send(const os::Ssh& ssh, const os::Path& private_folder, Progress& progress) const;

  struct Results {
    Strings brought;
    Strings kept;  ///< not brought: the file here was edited meanwhile, or one of the two is a link outwards
    Strings input{};    ///< not brought either
    Strings displaced;  ///< files here that the job never saw, and that were moved to `attic` to make way
    std::string attic;
  };
  /// Brings back the files that jobs made or changed. Those stay on the cluster too. Safe to repeat.
  Results bring_back(const os::Ssh& ssh, Progress& progress) const;
  /// Removes the copies of the files that no job changed.
  void clean_up(const os::Ssh& ssh) const;

  /// How much of a file in the copy was there before the job.
  std::uintmax_t size_sent(const std::string& remote_path) const;
};

MUSTER_DECLARE_JSON(WorkFolder)

}  // namespace muster::cli
