#pragma once

#include "cli/context.h"
#include "model/needs.h"

namespace muster::cli {

/// `wish`, with a group for each type that its jobs may be given if it names none.
ClusterSpec with_types(const Context& context, ClusterSpec wish);

/// The best machines for a job and their price, as `inspect --json` shows them. It needs no cluster.
Json machines_for(const Context& context, const Needs& needs, std::optional<Duration> time_limit,
                  int array_tasks);

void print_machines(const Json& machines);

}  // namespace muster::cli
