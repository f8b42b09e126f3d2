#pragma once

#include "model/job.h"

namespace muster::gridengine {

/// What muster needs to know of a job and Grid Engine does not list. enqueue.sh leaves it in the user's home,
/// as these fields with a NUL after each. A job from Grid Engine's own qsub has none.
struct Ticket {
  int shift = 0;  ///< what was added to its array's indices, since Grid Engine's start at 1
  std::string name{};
  int throttle = 0;
  bool held = false;  ///< by its user's wish
  bool restartable = true;
  std::optional<Duration> time_limit{};
  Mail mail{};
  std::string staging{};  ///< its #MUSTER lines
  bool has_input = false;

  std::string folder{};
  std::string output{};  ///< a pattern of submit.sh's
  std::string errors{};
  Time begin{};
  Strings after{};
};

/// The fields up to `has_input`.
Strings ticket_fields(const Ticket& ticket);

/// Nothing if it is not whole.
std::optional<Ticket> parse_ticket(std::string_view text);

/// A job, or the task with this number of Grid Engine's, as far as its ticket tells. 0 is no task.
JobReport report_of(std::int64_t number, int task, const Ticket& ticket, const std::string& first_node);

/// What report_of gives as the key.
std::string key_of(std::int64_t number, int task);

/// "1-5:2,9" as numbers. Nothing if it is not that, or too many.
std::vector<int> expand_tasks(std::string_view text);
/// The reverse, for rising numbers, from each of which `shift` is taken.
std::string compress_tasks(const std::vector<int>& tasks, int shift);

}  // namespace muster::gridengine
