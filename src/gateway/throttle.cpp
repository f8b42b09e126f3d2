#include "gateway/throttle.h"

#include "base/error.h"

namespace muster::gateway {

void Throttle::take(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto now = Steady::now();
  if (since_tidy_.elapsed() > 10s) {
    std::erase_if(full_at_, [&](const auto& entry) { return entry.second < now; });
    since_tidy_ = {};
  }
  auto& full_at = full_at_[key];
  const auto then = std::max(full_at, now) + pause_;
  if (then > now + pause_ * burst_)
    throw Error(refusal_, "Wait a minute, then try again.", Error::Kind::throttled);
  full_at = then;
}

void Throttle::give_back(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  full_at_[key] -= pause_;
}

}  // namespace muster::gateway
