#pragma once

#include "ports/scheduler.h"

/// As Scheduler's calls of the same names.
namespace muster::slurm {

std::string submit_job(const Submission& submission);
void cancel_job(const std::string& label);
std::vector<JobReport> read_queue();
Scheduler::Endings read_endings(const std::string& cursor);
void restart_job_after(const JobReport& job, Duration delay);
void evict_jobs(const Strings& nodes);
/// `how` is requeue or requeuehold.
void requeue_or_cancel(const std::string& key, const char* how);

/// Names a job on each slot that is wanted and has none.
void name_starting_jobs(Slots& slots);

}  // namespace muster::slurm
