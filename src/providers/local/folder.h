#pragma once

#include "os/file.h"

namespace muster::local {

/// What a site keeps on the host.
struct Folder {
  os::Path root;

  /// Held by the keeper and by slirp4netns while they live, so nothing stale survives a reboot.
  os::Path keeper_lock() const { return root / "keeper.lock"; }
  os::Path uplink_lock() const { return root / "uplink.lock"; }
  /// A named pipe that the keeper holds open. It hangs up when the keeper ends, however that comes.
  os::Path lifeline() const { return root / "lifeline"; }
  /// The only part that the site can reach.
  os::Path volume() const { return root / "data"; }
};

// In the volume's run folder, which the head has too.
inline constexpr const char* keeper_socket = "keeper.sock";
inline constexpr const char* keeper_bell = "machines-changed";
/// For a site of root's, on a host whose /dev/fuse is root's alone.
inline constexpr const char* own_fuse = "fuse";

/// In the volume: a folder for each storage server, named by its number.
inline constexpr const char* server_disks = "servers";

// In its state folder: as Provider::leave_word has them.
inline constexpr const char* note_file = "note";
inline constexpr const char* statement_file = "statement.json";

}  // namespace muster::local
