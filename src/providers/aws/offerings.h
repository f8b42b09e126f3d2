#pragma once

#include "model/catalog.h"
#include "os/file.h"
#include "providers/aws/api.h"

namespace muster::aws {

/// The region's types with their prices, which are kept in `cache` for a day. If AWS cannot be asked, older
/// ones, or else the built-in table.
Catalog region_catalog(const Api& api, const os::Path& cache);

}  // namespace muster::aws
