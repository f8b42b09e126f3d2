#pragma once

#include <atomic>
#include <thread>

#include "control/cluster.h"

namespace muster::control {

/// Makes the copies that the job tracker has stored as due, each on a thread of its own. A copy that a crash
/// cuts short is made again. For one thread at a time.
class Stager {
 public:
  /// `finished` is called, from any thread, when the stored outcome of one has changed.
  Stager(Cluster& cluster, std::function<void()> finished)
      : cluster_(cluster), finished_(std::move(finished)) {}

  void pass();
  /// Ends the copies, which stay due.
  void stop() { workers_.clear(); }

 private:
  struct Worker {
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  void copy(Staging staging, const Job& job, const std::stop_token& stop);

  Cluster& cluster_;
  std::function<void()> finished_;
  std::map<std::string, Worker> workers_;  ///< by batch
};

/// Whether a job's input is being copied, or is next in line to be.
bool is_fetching(Store& store, const Staging& staging);

/// Gives up copying a job's output, if that is under way.
void cancel_output(Store& store, const std::string& batch);

}  // namespace muster::control
