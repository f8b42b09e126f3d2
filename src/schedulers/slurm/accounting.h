#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>

#include "os/file.h"
#include "schedulers/slurm/database.h"

namespace muster::slurm {

/// What sacct, sacctmgr and sreport connect to. It holds each connection until the database is ready, and
/// then passes it on to slurmdbd. slurmctld must never be held, so it has slurmdbd's own port, and is refused
/// there.
class Accounting {
 public:
  explicit Accounting(const std::map<std::string, std::string>& values);

  /// Kills the database.
  ~Accounting();

 private:
  void accept_clients();

  std::shared_ptr<Database> database_;  ///< shared with connections, which may outlast this
  os::Pipe closing_;
  std::thread acceptor_;
};

/// Notes in the history that the queue is dropped, so that its jobs do not show as running for ever.
void close_history();

}  // namespace muster::slurm
