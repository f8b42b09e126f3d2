#pragma once

#include "cli/context.h"

namespace muster::cli {

/// Remembers what a controller has said of its costs, for when it cannot be asked.
void keep_statement(const Context& context, const Site& site, const Json& statement);

void forget_statement(const Context& context, const Site& site);

/// What `cost --json` prints: the controller's answer, or else the last that is known here. Throws if there
/// is none.
Json statement_of(const Context& context, const Site& site);

}  // namespace muster::cli
