#pragma once

#include "api/call.h"

namespace muster::api {

/// POST /api/v1/jobs. The body is the script. With `script_bytes`, what follows that many is JSON that holds
/// what the client has looked up for it: {"lines_of": {"list.txt": "..."}}.
Json submit_job(const Call& call);

/// Bash that submits a job as whoever runs it, and prints its label.
using SubmitScript = std::function<std::string(const Submission&)>;

/// Reads a call of qsub, and answers with a script for the caller to run. It changes nothing and tells only
/// the groups' names, so anyone on the cluster may ask. qsub.sh describes the two bodies.
os::http::Response answer_qsub(const os::http::Request& request, control::Cluster& cluster,
                               const SubmitScript& submit_script);

inline constexpr os::http::Limits qsub_limits{.connections = 8, .request = 2 * script_limit};

}  // namespace muster::api
