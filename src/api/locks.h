#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/clock.h"

namespace muster::api {

/// WebDAV's exclusive locks, in memory. Each covers a path and all below it. Any thread may call it.
class Locks {
 public:
  static constexpr Duration life = 1h;

  /// Who asks, and a header in which they name their tokens.
  struct Claim {
    std::string user;
    std::string tokens;
  };

  /// The token of a new lock. Empty if another lock is in the way.
  std::string take(const std::string& path, const std::string& user);
  /// The token of the claimant's lock on `path`, which then lasts from now. Empty if they have none.
  std::string renew(const std::string& path, const Claim& claim);
  bool release(const std::string& path, const Claim& claim);
  /// Whether a lock that is not the claimant's covers `path` or anything in it.
  bool bars(const std::string& path, const Claim& claim);
  /// For what has been deleted or moved.
  void forget(const std::string& path);

 private:
  struct Lock {
    std::string path;
    std::string user;
    Time until;
  };

  /// Also drops those that have lapsed.
  std::unique_lock<std::recursive_mutex> enter();

  std::recursive_mutex mutex_;
  std::map<std::string, Lock> by_token_;
};

/// Whether `inner` is `outer` or lies in it. Neither ends with a slash.
bool is_within(const std::string& inner, const std::string& outer);

}  // namespace muster::api
