#pragma once

#include "model/catalog.h"
#include "providers/aws/account.h"
#include "providers/aws/layout.h"

namespace muster::aws {

/// As Sites::review. `existing` is the site of that name, if there is one. If `prices_known` has any, no
/// other is looked up.
Quote review_cluster(const Api& api, const Caller& caller, const ClusterSpec& wish,
                     const std::optional<Site>& existing, const Catalog& prices_known);

}  // namespace muster::aws
