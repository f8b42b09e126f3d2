#pragma once

#include "ports/scheduler.h"

/// The controller's side of job_submit.lua, which holds a job for its input and refuses those of a barred
/// user.
namespace muster::slurm {

/// Makes the folders that the plug-in and mail.sh use.
void prepare_admission();

/// `muster internal slurm`. The answer starts with "yes " or "no ".
std::string answer_plugin(const Strings& words);

/// Tells the jobs that wait for their input from those that are merely held.
void mark_waits_for_input(std::vector<JobReport>& queue);

// As Scheduler's calls of the same names.
Staging read_staging(const JobReport& job);
void release_staged(const JobReport& job);
void bar_users(const std::map<std::string, std::string>& users);
std::vector<Event> take_mail();

}  // namespace muster::slurm
