#pragma once

#include "gateway/fleet.h"

namespace muster::gateway {

/// A change to a whole cluster that is under way, or the latest one if that failed.
struct Operation {
  std::string kind{};
  std::string provider{};
  bool running = true;
  std::string doing{};
  std::string error{};
  std::string remedy{};
  Stopwatch age{};
};

/// One at a time for each cluster. Any thread may call it.
class Operations {
 public:
  explicit Operations(Fleet& fleet) : fleet_(fleet) {}

  /// Runs `work` in the background. Throws a conflict if another is running.
  void begin(const std::string& cluster, const Operation& operation, std::function<void(const Show&)> work);

  /// By cluster. A failure is kept for a quarter of an hour.
  std::map<std::string, Operation> all();

  /// False if there is no failure to forget.
  bool dismiss(const std::string& cluster);

 private:
  Fleet& fleet_;
  std::mutex mutex_;
  std::map<std::string, Operation> all_;
};

}  // namespace muster::gateway
