#pragma once

#include "base/text.h"
#include "os/file.h"

/// What the gateways of one $MUSTER_HOME share with the commands that are run beside them.
namespace muster::gateway {

/// Where the gateway keeps its files. Only the user can enter it.
os::Path own_folder(const os::Path& home, const std::string& name);

/// A cluster's roster as it was last seen, by which a gateway knows the members while it is paused.
os::Path roster_file(const os::Path& home, const std::string& site_id);

/// Makes a gateway's address known for as long as the result is open.
os::Fd announce(const os::Path& home, const std::string& url);
/// Of those that run, with TLS first.
Strings announced(const os::Path& home);

/// A link that signs one browser in as the operator, within a quarter of an hour.
std::string one_time_link(const os::Path& home, const std::string& url);
/// True once for a link's code.
bool redeem(const os::Path& home, const std::string& code);

}  // namespace muster::gateway
