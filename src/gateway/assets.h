#pragma once

#include "os/http.h"

namespace muster::gateway {

/// One of the app's files, or the API's description. They are the same for everyone, and tell nothing of any
/// cluster.
std::optional<os::http::Response> asset(const os::http::Request& request);

}  // namespace muster::gateway
