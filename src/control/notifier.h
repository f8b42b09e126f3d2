#pragma once

#include "control/cluster.h"

namespace muster::control {

/// Passes on the events that people should hear of, by mail and to the webhook. Each way has a stored place
/// in the events, so a crash repeats a message and loses none. For one thread at a time.
class Notifier {
 public:
  explicit Notifier(Cluster& cluster) : cluster_(cluster) {}

  /// Returns how long until it should run again. With `at_once`, nothing waits to be sent with later news.
  Duration pass(bool at_once = false);

 private:
  struct Way {
    Time rests_until{};
    int failures = 0;
  };

  using Send = std::function<void(const std::vector<Event>&)>;
  void serve(const std::string& name, bool in_use, bool (*wanted)(const Event&), std::size_t batch,
             bool at_once, const Send& send);

  Cluster& cluster_;
  std::map<std::string, Way> ways_;
};

}  // namespace muster::control
