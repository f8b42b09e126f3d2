#pragma once

#include "model/job.h"

namespace muster::slurm {

/// The batch script that runs a job of another scheduler's dialect. It holds the job's own script unchanged.
std::string wrapper(const Submission& submission);

/// A redirection that gives a command `text` unchanged, with a line end at its end.
std::string here_document(const std::string& text);

struct JobFiles {
  Stream output;
  Stream errors;
  bool joined = false;
  bool are_links = false;  ///< tasks' names follow no pattern, so each task makes these into links to its own
};

/// What Slurm is told to write to. Output for which a script has no file is kept in ~/.muster/output.
JobFiles files_of(const JobRequest& request);

}  // namespace muster::slurm
