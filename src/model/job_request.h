#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_names.h"
#include "model/needs.h"

namespace muster {

enum class Dialect { slurm, pbs, gridengine, lsf, htcondor };
constexpr auto names(Dialect) { return "slurm pbs gridengine lsf htcondor"; }

/// What is not known until a job is submitted, or runs.
enum class Blank {
  job,  ///< its number, which the tasks of an array share
  task,
  user,
  home,
  submit_folder,
  host,  ///< where the script runs. Those from here on cannot be part of a file's name.
  submit_host,
  submit_path,
  script,  ///< a file that holds the script
  folder,  ///< where it starts
  output,
  errors,
  scratch,    ///< a folder that is removed when the job ends
  restarted,  ///< 0 or 1
  node_count,
  process_count,
  process_hosts,  ///< "a a b"
  host_counts,    ///< "a 2 b 1"
  process_file,   ///< a line for each process: "a"
  host_file,      ///< a line for each host: "a 2 all.q@a UNDEFINED"
  gpu_file,       ///< a line for each GPU: "a-gpu0"
};
constexpr auto names(Blank) {
  return "job task user home submit_folder host submit_host submit_path script folder output errors scratch "
         "restarted node_count process_count process_hosts host_counts process_file host_file gpu_file";
}

/// Text with blanks in it. Each begins with a NUL, which no user's text can hold.
using Pattern = std::string;

Pattern blank(Blank which);

/// Puts each run of text, and each blank, through its function.
std::string fill(const Pattern& pattern, const std::function<std::string(std::string_view)>& text,
                 const std::function<std::string(Blank)>& value);

/// As people read it: "out.<job>".
std::string shown(const Pattern& pattern);

/// Where standard output or standard error goes.
struct Stream {
  Pattern path{};         ///< empty if the script's own scheduler would leave no file
  Pattern name_inside{};  ///< the file's name if `path` turns out to be a folder
  Pattern suffix{};       ///< what is added to it if not
  bool replaces = false;  ///< what the file held before

  bool operator==(const Stream&) const = default;
};

struct Assignment {
  std::string name{};
  Pattern value{};

  bool operator==(const Assignment&) const = default;
};

/// A job that works in its scratch folder, on copies.
struct Sandbox {
  std::vector<Pattern> inputs{};
  std::optional<std::vector<Pattern>> outputs{};  ///< nothing means every file at its top that is new
  std::vector<Pattern> renamed{};                 ///< in pairs: an output, and where it goes
  bool keeps_paths = false;                       ///< or else each file goes by its last name

  bool operator==(const Sandbox&) const = default;
};

/// What some tasks run. The folder and the streams start from the submit folder, and other paths from
/// `folder`.
struct Invocation {
  int last_task = 0;  ///< it serves the tasks after those of the one before; the last serves all the rest
  std::vector<Pattern> command{};
  Pattern folder = ".";
  Pattern input{};
  Stream output{};
  Stream errors{};
  bool joined = false;  ///< errors go where the output goes
  std::vector<Assignment> variables{};
  std::optional<Sandbox> sandbox{};
  Pattern event_log{};  ///< gets a record when the task starts, and when it ends
  int retries = 0;      ///< after a status other than 0

  bool operator==(const Invocation&) const = default;
};

struct IndexRange {
  int first = 0;
  int last = 0;
  int step = 1;

  bool operator==(const IndexRange&) const = default;
};

struct Dependency {
  enum class Until { started, succeeded, failed, ended, same_task_succeeded };
  Until until = Until::ended;
  std::string job{};  ///< a label such as "12" or "12_3", or else a name in which * and ? are wild
  bool by_name = false;

  bool operator==(const Dependency&) const = default;
};

/// In the cluster's time zone. A part that is 0 is left to mean the next such day.
struct StartTime {
  int year = 0;
  int month = 0;
  int day = 0;
  std::chrono::seconds of_day{};
};

struct Mail {
  Strings to{};
  bool at_start = false;
  bool at_end = false;
  bool at_failure = false;
};

/// What a script says of one task, in all. Nothing where it does not say.
struct Totals {
  std::optional<std::int64_t> nodes{};
  std::optional<std::int64_t> cpus{};
  std::optional<std::int64_t> gpus{};
  std::optional<Bytes> memory{};

  bool operator==(const Totals&) const = default;
};

/// Nodes that are alike in how many processes the script expects on each.
struct NodeRun {
  int nodes = 1;
  int processes = 1;

  bool operator==(const NodeRun&) const = default;
};

/// What is left of a line of directives once another site's words are out of it.
struct OwnLine {
  int line = 0;
  Strings words{};
};

/// Something that was set aside or assumed.
struct Note {
  int line = 0;  ///< 0 for the command line, or the script as a whole
  std::string text{};

  auto operator<=>(const Note&) const = default;
};

/// What a job script asks for, in no scheduler's words.
struct JobRequest {
  Dialect dialect = Dialect::slurm;
  std::string name{};
  Needs needs{};
  Totals totals{};
  std::vector<NodeRun> layout{};  ///< only where it differs from what `needs` reserves
  std::optional<Duration> time_limit{};
  std::vector<IndexRange> array{};
  int tasks = 1;
  int throttle = 0;  ///< tasks that may run at once; 0 for all
  std::vector<Dependency> dependencies{};
  bool any_dependency = false;    ///< one of them is enough
  bool ends_if_stranded = false;  ///< when its dependencies can never be met
  std::optional<StartTime> start{};
  bool held = false;
  std::optional<bool> restartable{};
  Mail mail{};
  bool inherits_all = false;  ///< of the submitter's variables
  Strings inherited{};        ///< otherwise, these
  std::vector<Invocation> invocations{Invocation{}};
  /// For a scheduler whose dialect this is, and which so honours more than the members above can say.
  std::vector<OwnLine> own_lines{};
  std::vector<Note> notes{};
};

/// The most tasks in an array, and the highest index.
inline constexpr int task_limit = 100'000;

}  // namespace muster
