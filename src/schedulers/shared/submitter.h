#pragma once

#include "model/job.h"
#include "os/process.h"

namespace muster::schedulers {

/// Words of bash, with spaces between them.
std::string as_words(Strings words);

/// Calls of submit.sh's functions, for what a request leaves to be settled where it is submitted.
std::string steps_for(const JobRequest& request);

/// Bash that submits `script` as whoever runs it. `own` is the scheduler's part of submit.sh.
std::string submitter(const std::string& own, const std::string& steps, const std::string& script);

/// Runs that as the job's owner, in its folder.
os::Result run_submitter(const Submission& submission, const std::string& bash);

}  // namespace muster::schedulers
