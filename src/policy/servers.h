#pragma once

#include "policy/nodes.h"

/// Which storage servers have failed, and who takes their place.
namespace muster::policy {

/// Why a server or a standby that is up has to be ended. Empty if it does not.
std::string why_fenced(const Node& node, const std::map<std::string, Pulse>& pulses, Time now);

/// Ends a standby's life, and returns the next life of its machine, as that storage server.
Node take_over(Node& standby, const Group& servers, const std::string& name, Time now, Changes& changes);

}  // namespace muster::policy
