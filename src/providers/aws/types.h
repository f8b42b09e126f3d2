#pragma once

#include "model/catalog.h"
#include "model/cluster.h"
#include "providers/aws/api.h"

namespace muster::aws {

/// Gives the head and each group a type that the region has, with its shape, its hardware and its
/// substitutes. The same spec always gets the same answer, whatever the prices. Throws an input Error for a
/// type that is not there.
void resolve_types(const Api& api, ClusterSpec& spec);

/// The series that muster chooses from, as the region has them, without prices.
std::vector<MachineType> general_types(const Api& api);

/// Every type that the cluster may launch.
Strings types_in(const ClusterSpec& spec);

}  // namespace muster::aws
