#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/clock.h"

namespace muster::gateway {

/// Lets each key have `burst` turns at once, and one more for each `pause` that passes. Any thread may call
/// it.
class Throttle {
 public:
  Throttle(int burst, std::chrono::microseconds pause, std::string refusal)
      : burst_(burst), pause_(pause), refusal_(std::move(refusal)) {}

  /// Throws a `throttled` Error if there is none.
  void take(const std::string& key);
  void give_back(const std::string& key);

 private:
  using Steady = std::chrono::steady_clock;

  int burst_;
  std::chrono::microseconds pause_;
  std::string refusal_;
  std::mutex mutex_;
  std::map<std::string, Steady::time_point> full_at_;
  Stopwatch since_tidy_;
};

}  // namespace muster::gateway
