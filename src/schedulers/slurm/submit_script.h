#pragma once

#include "model/job.h"

namespace muster::slurm {

/// Bash that gives a job to sbatch, as whoever runs it and from their folder, and prints its label. Throws an
/// input Error for what Slurm cannot express.
std::string submit_script(const Submission& submission);

/// Writes its qstat and qdel to its published folder.
void publish_commands();

}  // namespace muster::slurm
