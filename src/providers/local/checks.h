#pragma once

#include <vector>

#include "model/site.h"
#include "os/file.h"

namespace muster::local {

/// Tries each thing that a local cluster needs from this machine.
std::vector<Finding> check_host(const os::Path& packages);

Finding check_fuse();

}  // namespace muster::local
