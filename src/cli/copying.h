#pragma once

#include "cli/context.h"

namespace muster::cli {

/// Runs rsync between this machine and the host `cluster`, goes on where it was cut off, and reports what it
/// has copied.
void copy_files(const Context& context, Strings arguments);

}  // namespace muster::cli
