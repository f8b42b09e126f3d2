#pragma once

#include "gateway/gateway.h"
#include "os/tls.h"

namespace muster::gateway {

/// Gives `tls` the user's certificate, or else a self-signed one, which one from ACME replaces in the
/// background. Returns the fingerprint of a self-signed one that stays.
std::string provide_certificate(os::Tls& tls, const Options& options);

}  // namespace muster::gateway
