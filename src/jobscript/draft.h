#pragma once

#include <set>

#include "jobscript/jobscript.h"
#include "jobscript/scanner.h"
#include "jobscript/values.h"

namespace muster::jobscript {

/// "job.pbs:3", or the file alone for line 0.
std::string place(const std::string& file, int line);

/// Where something was said.
struct Source {
  int line = 0;
  std::string words{};
};

/// A value that can be read only once all directives are known.
struct Said {
  Source source{};
  std::string text{};
};

/// A request while it is read, and what every dialect does to it. Notes and refusals are about `source`.
class Draft {
 public:
  Draft(Dialect dialect, const Script& text, const Setting& given, const Strings& command_line);

  const Script& script;
  const Setting& setting;
  const Strings& options;
  JobRequest request;
  Source source;

  Invocation& invocation() { return request.invocations.front(); }

  /// Runs `step`, and adds the place to the input Error that it may throw.
  void at(Source where, const std::function<void()>& step);

  void note(const std::string& text);
  /// `why` is as in "there are no accounts here".
  void set_aside(std::string_view why);
  [[noreturn]] static void cannot_honour(std::string_view why, const std::string& remedy = "Remove it.");
  /// Notes what looks like a placeholder or a shell variable, which stays as it is.
  void check_filled(const Pattern& text);

  bool has_feature(const std::string& word) const;
  /// Asks for machines with this feature or architecture, or else sets it aside. True if it asked.
  bool want(const std::string& word);
  void want_arch(const std::string& word);
  void want_queue(std::string_view queue);

  void set_name(std::string_view name);
  /// "1-9:2%4".
  void set_array(std::string_view text, int lowest);
  /// 0 means none.
  void set_time_limit(Duration limit);
  /// "A=1,B": with a value, or the submitter's.
  void set_variables(std::string_view list);
  /// Letters, as qsub's -m takes them.
  void set_mail_events(std::string_view letters);

  /// Runs the script with `interpreter`, or else its own, or else bash.
  void run_script(Strings interpreter = {});
  /// The scheduler's own, which the user's can replace.
  void add_variables(const std::vector<Assignment>& variables);

  JobRequest finish();

 private:
  std::set<Note> notes_;
  bool more_notes_ = false;
};

}  // namespace muster::jobscript
