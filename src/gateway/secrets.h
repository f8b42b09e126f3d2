#pragma once

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

#include "base/clock.h"
#include "os/crypto.h"
#include "os/file.h"

namespace muster::gateway {

/// Values that are known by a secret for some time, in memory. When there are too many, the oldest
/// goes.
template <class Value>
class Secrets {
 public:
  Secrets(Duration life, std::size_t most) : life_(life), most_(most) {}

  std::string add(Value value) {
    auto secret = os::random_hex(24);
    put(secret, std::move(value));
    return secret;
  }

  void put(const std::string& secret, Value value) {
    const std::scoped_lock lock(mutex_);
    if (all_.size() >= most_)
      all_.erase(std::ranges::min_element(all_, {}, [](const auto& entry) { return entry.second.second; }));
    all_[os::sha256(secret)] = {std::move(value), wall_time() + life_};
  }

  std::optional<Value> find(const std::string& secret) {
    const std::scoped_lock lock(mutex_);
    const auto found = all_.find(os::sha256(secret));
    return found != all_.end() && wall_time() < found->second.second ? std::optional(found->second.first)
                                                                     : std::nullopt;
  }

  /// As find, and only once.
  std::optional<Value> take(const std::string& secret) {
    auto value = find(secret);
    const std::scoped_lock lock(mutex_);
    return all_.erase(os::sha256(secret)) > 0 ? value : std::nullopt;
  }

 private:
  Duration life_;
  std::size_t most_;
  std::mutex mutex_;
  std::map<std::string, std::pair<Value, Time>> all_;
};

}  // namespace muster::gateway
