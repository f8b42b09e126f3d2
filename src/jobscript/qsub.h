#pragma once

#include "jobscript/jobscript.h"

namespace muster::jobscript {

/// A call of qsub, in PBS's words or in Grid Engine's.
class Qsub {
 public:
  /// Throws an input Error for an option that neither has.
  explicit Qsub(const Strings& words);

  /// The file that holds the script, or "-" for standard input. Nothing if the command line is the job.
  std::optional<std::string> file() const;

  struct Job {
    std::string script;
    std::string file;  ///< for messages
    JobRequest request;
    Pattern announcement;  ///< what that scheduler's qsub would print
    bool waits = false;    ///< for the job to end
  };

  /// `bytes` are those of file().
  Job read(std::string_view bytes, const Choices& choices) const;

 private:
  void take_option(const Strings& words, std::size_t& next);
  Pattern announcement(const JobRequest& request) const;

  Strings options_;
  Strings operands_;
  bool gridengine_ = false;  ///< some option is only Grid Engine's
  bool binary_ = false, through_shell_ = true, terse_ = false, quiet_ = false, waits_ = false;
};

}  // namespace muster::jobscript
