#pragma once

#include <vector>

#include "model/job.h"

/// Reads what Slurm says of jobs.
namespace muster::slurm {

/// How an AdminComment starts that is a JobReport::staging.
inline constexpr std::string_view ticket_prefix = "staging-";

/// "1-9:2,20%4" has six.
int count_tasks(std::string_view tasks);

/// squeue's --Format. Job names and paths may hold any text, so `separator` must be unguessable.
std::string queue_format(std::string_view separator);
std::vector<JobReport> parse_queue(std::string_view text, std::string_view separator);

/// Reads jobcomp.lua's records, and takes the whole ones off the front of `text`.
std::vector<JobReport> take_endings(std::string_view& text);

}  // namespace muster::slurm
