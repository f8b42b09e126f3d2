#pragma once

#include "model/cluster.h"
#include "model/job.h"

namespace muster::gridengine {

/// Bash that gives a job of any dialect to qsub, as whoever runs it and from their folder, and prints its
/// label. Throws an input Error for what Grid Engine cannot do, or no group can hold.
std::string submit_script(Submission submission, const std::vector<Group>& groups, bool choose);

}  // namespace muster::gridengine
