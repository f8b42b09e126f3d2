#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/clock.h"

namespace muster::control {

/// Runs a step on a thread of its own: at once, then when the step says, and sooner when woken.
class Loop {
 public:
  /// `step` returns how long until it is next due, and must not throw. After a step, wakes are put off by
  /// `rest` times as long as it took, which bounds the loop's share of a core however many events come.
  Loop(std::function<Duration()> step, int rest);
  ~Loop();

  void wake(Duration within = 0s);

  /// For that long, it rests at most 400 ms, or twice as long as a step took.
  void hurry(Duration lasting);

  /// Returns after a step that began after this call, or false if the loop has stopped.
  bool catch_up();

  /// Returns once the last step has ended.
  void stop();

 private:
  using Steady = std::chrono::steady_clock;

  void run(const std::function<Duration()>& step, int rest);

  std::mutex mutex_;
  std::condition_variable changed_;
  Steady::time_point due_{}, finished_{}, hurried_until_{};
  std::uint64_t begun_ = 0, ended_ = 0, demanded_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace muster::control
