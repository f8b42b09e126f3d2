#pragma once

#include "model/job.h"

namespace muster::schedulers {

/// The batch script that runs a job of another scheduler's dialect. It holds the job's own script unchanged.
/// `own` is the scheduler's part of wrapper.sh.
std::string wrapper(const Submission& submission, std::string_view own);

/// A redirection that gives a command `text` unchanged, with a line end at its end.
std::string here_document(const std::string& text);

struct JobFiles {
  Stream output;
  Stream errors;
  bool joined = false;
  bool are_links = false;  ///< tasks' names follow no pattern, so each task makes these into links to its own
};

/// What the job writes to. Output for which a script has no file is kept in ~/.muster/output.
JobFiles files_of(const JobRequest& request);

}  // namespace muster::schedulers
