#pragma once

#include "ports/boot.h"

namespace muster::boot {

/// Keeps layout::storage up to date: Gluster's configuration, and the script that mounts the file systems.
class StoragePublisher {
 public:
  explicit StoragePublisher(const Site& site);

  void publish(const ClusterSpec& spec, const std::vector<Node>& nodes);

 private:
  bool single_account_;
  std::map<std::string, std::string> files_;  ///< as they were last written
};

/// What a storage server or a standby runs, after the scripts that all machines have.
std::string server_script(const Node& node);

Boot::Mounting own_mounting();

}  // namespace muster::boot
