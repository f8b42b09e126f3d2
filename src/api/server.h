#pragma once

#include <cstdint>

#include "api/submission.h"
#include "control/cluster.h"
#include "ports/accounts.h"

namespace muster::api {

/// The controller process: recovers, reconciles and answers. Exits with status 0 when told to shut down.
[[noreturn]] void serve(control::Cluster& cluster, Accounts& accounts, const Site& site,
                        const std::string& boot_id, std::uint16_t enrolment_port,
                        const SubmitScript& submit_script);

}  // namespace muster::api
