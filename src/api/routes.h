#pragma once

#include "api/call.h"

namespace muster::api {

/// The API that the command line and the gateway call.
Response answer_user(const Services& services, os::http::Request& request);

/// What machines call while they boot, and to renew their leases.
Response answer_machine(const Services& services, const os::http::Request& request);

}  // namespace muster::api
