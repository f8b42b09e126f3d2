#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/clock.h"
#include "os/file.h"
#include "os/process.h"

namespace muster::slurm {

/// MariaDB and slurmdbd, kept running by database.sh from when they are first needed until `stop`. A cluster
/// that is up only briefly, and never asked, does without them: slurmctld holds its records meanwhile.
class Database {
 public:
  /// `values` fill in the script and the configuration.
  explicit Database(const std::map<std::string, std::string>& values);
  ~Database() { stop(); }

  /// A connection to slurmdbd, once that knows all that had happened before this call. Empty if that takes
  /// longer than Slurm's commands wait, or after `stop`. For any thread.
  os::Fd connect();

  /// Kills the daemons, for good.
  void stop();

 private:
  void keep_running();
  /// A failure is held against the script only if it is still the one that the client connected to.
  bool catch_up(const Stopwatch& asked, int start);

  std::mutex mutex_;
  std::condition_variable changed_;
  bool wanted_ = false;
  bool stopped_ = false;
  bool unhurried_ = false;  ///< the script may be making the database at the lowest priority
  int failures_ = 0;        ///< in a row
  int starts_ = 0;
  std::optional<os::Process> script_;

  std::mutex catching_up_;
  std::optional<Stopwatch> caught_up_;  ///< since the start of the last success

  std::thread keeper_;
};

}  // namespace muster::slurm
