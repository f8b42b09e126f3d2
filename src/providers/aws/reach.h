#pragma once

#include "providers/aws/inventory.h"
#include "providers/common/head_link.h"

namespace muster::aws {

/// Opens the link to a site's head unless it is open, trying for up to `patience`. If the head does not know
/// this machine's key, it is told through its tags. Throws an Error that says what is in the way.
void reach_head(const Api& api, const Site& site, const cloud::HeadLink& link, Duration patience,
                const Show& show = {});

/// Waits for the head to boot, and runs its script. A connection that breaks is made again, a few times.
void set_head_up(const Api& api, const Site& site, const cloud::HeadLink& link, const cloud::Bundle& bundle,
                 const std::string& script, const Show& show);

}  // namespace muster::aws
