#pragma once

#include "cli/context.h"
#include "model/needs.h"

namespace muster::cli {

/// The best machines for a job and their price, as `inspect --json` shows them. It needs no cluster.
Json machines_for(const Context& context, const Needs& needs, std::optional<Duration> time_limit,
                  int array_tasks);

void print_machines(const Json& machines);

}  // namespace muster::cli
