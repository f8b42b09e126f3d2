#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/text.h"
#include "base/units.h"
#include "model/job_request.h"

namespace muster {

enum class JobState {
  waiting,
  starting,
  running,
  finishing,
  completed,
  failed,
  cancelled,
  timeout,
  out_of_memory,
  node_lost
};
constexpr auto names(JobState) {
  return "waiting starting running finishing completed failed cancelled timeout out_of_memory node_lost";
}
constexpr bool ended(JobState state) { return state >= JobState::completed; }

/// What a waiting job waits for.
enum class Wait {
  none,
  nodes,
  hold,
  dependency,
  failed_dependency,
  start_time,
  array_limit,
  no_fit,
  input,
  other
};
constexpr auto names(Wait) {
  return "none nodes hold dependency failed_dependency start_time array_limit no_fit input other";
}

/// What a scheduler reports of a job, an array task, or the tasks of an array that have not started.
struct JobReport {
  std::string key{};    ///< unique within the scheduler
  std::string label{};  ///< what users type: "12", "12_3", "12_[4-40]"
  std::string batch{};  ///< the label of what was submitted: "12" for each of those
  int tasks = 1;
  std::string name{};
  std::string owner{};
  JobState state = JobState::waiting;
  Wait wait = Wait::none;
  std::string detail{};  ///< the scheduler's own words for the wait or the end
  std::optional<int> exit_code{};
  Strings nodes{};
  Time submitted{};
  std::optional<Time> started{};
  std::optional<Time> finished{};
  std::optional<Duration> time_limit{};
  std::string memory{};  ///< its limit, as the scheduler prints it
  std::string folder{};  ///< where it runs
  std::string output{};  ///< the file that its output goes to
  std::string errors{};  ///< the file that its errors go to, if that is another
  std::string origin{};  ///< for an interactive job, the node whose shell it hangs on
  bool restartable = false;
  int restarts = 0;
  int cpus = 0;           ///< on all of its nodes
  std::string staging{};  ///< for Scheduler::staging; empty if its script copies nothing

  bool operator==(const JobReport&) const = default;
};

struct Job : JobReport {
  std::int64_t id = 0;  ///< muster's own; 0 until stored
  std::string site = "main";
  std::string scheduler = "slurm";
  std::optional<JobState> outcome{};  ///< how its latest attempt ended, while the scheduler still lists it
  int losses = 0;                     ///< attempts that ended with a crashed node
  std::optional<Time> restart_at{};   ///< it was requeued, and muster has yet to tell the scheduler this time
  std::optional<Time> missing_since{};

  bool operator==(const Job&) const = default;
};

/// A job restarts this many times after its node crashes; the next crash fails it.
inline constexpr int restart_limit = 3;

struct Submission {
  std::string script{};  ///< with plain line ends
  JobRequest request{};  ///< what was read from it
  std::string folder{};  ///< where it runs, which may be relative to the owner's home
  Strings options{};     ///< for the scheduler's submit command
  Strings arguments{};   ///< for a script in the scheduler's own dialect
  std::string owner{};
  bool waits = false;  ///< the submit command lasts until the job ends, and has its status
};

inline constexpr std::size_t script_limit = 4U << 20;

}  // namespace muster
