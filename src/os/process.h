#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/text.h"
#include "os/file.h"

namespace muster::os {

/// A program to start. No shell reads `argv`.
struct Command {
  Strings argv;
  Strings env{};  ///< NAME=value, on top of this process's environment
  bool clear_env = false;
  int in = 0;  ///< the descriptors that become its standard input, output and error
  int out = 1;
  int err = 2;
  std::vector<int> keep{};  ///< further descriptors, which become 3, 4, ...
  bool detach = false;      ///< a session of its own, so that the terminal's signals pass it by
};

/// `argv` as a user of the cluster would run it from `folder`, which may be relative to their home.
Command as_user(const std::string& user, const Path& folder, const Strings& argv);

/// For a command's input or output, where a pipe would need a poll loop and a daemon's inherited copy would
/// keep it open.
Fd memory_file(std::string_view text = {});

/// A handle on a process that cannot come to mean another one.
class Process {
 public:
  /// Throws if the program cannot be started.
  static Process start(const Command& command);

  /// The process that holds a lock on `path`, if any.
  static std::optional<Process> holding(const Path& path);

  void signal(int number) const;

  /// Whether it ended within `patience`.
  bool ended(Duration patience) const;

  /// Waits for a child. The exit status, or 128 plus the signal that ended it.
  int wait() const;

 private:
  explicit Process(pid_t pid);
  pid_t pid_;
  Fd handle_;
};

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a command on `input` and collects its output, unless `out` leads elsewhere. Kills it and throws
/// `unavailable` after `patience`.
Result run(Command command, std::string_view input = {}, Duration patience = 60s);

/// As run, but any status other than 0 throws an Error with the command's own words.
std::string output_of(const Command& command, std::string_view input = {});

/// Becomes the program, with this process's descriptors. Returns only by throwing.
[[noreturn]] void exec(const Command& command);

/// Forks into new namespaces (CLONE_NEW* flags). The child runs `body`, prints what it throws, and exits.
/// The caller must have no other thread.
pid_t fork_into(int namespaces, const std::function<void()>& body);

/// The exit status of a waitpid(2) result, or 128 plus the signal.
int exit_status(int wait_result);

/// Where PATH, or the system folders that an ordinary user's PATH lacks, has this program.
std::optional<Path> find_program(const std::string& name);

/// An environment variable; nothing if it is unset or empty.
std::optional<std::string> environment(const char* name);

/// Set where this program runs from a folder with a loader of its own, and a script `run` that starts it.
inline constexpr const char* bundle_variable = "MUSTER_BUNDLE";

Path this_program();

/// As `uname -m` gives it.
std::string own_architecture();

/// Polls `done` until it is true or `patience` has passed, and returns its last answer.
bool eventually(Duration patience, const std::function<bool()>& done);

}  // namespace muster::os
