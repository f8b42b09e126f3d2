#pragma once

#include "gateway/visit.h"
#include "openapi/description.h"

/// Each throws unless the request may go on.
namespace muster::gateway {

/// Another site can point a name of its own at this server, but not an address.
void check_host(const Options& options, const os::http::Request& request);

/// Refuses what another site's page has asked a browser to send.
void check_origin(const Visit& visit);

/// For what the gateway answers itself.
void check_access(Visit& visit, openapi::Access access);

/// Why a cluster is closed to a visitor, without telling whether it exists.
Error not_a_member(Visit& visit);

}  // namespace muster::gateway
