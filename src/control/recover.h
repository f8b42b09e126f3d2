#pragma once

#include "control/cluster.h"

namespace muster::control {

/// The first thing that a controller does. If the head has restarted since the last one ran, every machine is
/// gone; if the site is new as well, so is the queue. A pause and a host's reboot look the same from here.
void recover(Cluster& cluster, const Site& site, const std::string& boot_id);

/// Makes `spec` the desired state. Groups that were failing get a fresh try, since this may be the fix.
void apply(Cluster& cluster, const ClusterSpec& spec, const std::string& who);

}  // namespace muster::control
