#include "api/locks.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "os/file.h"

namespace muster::api {
namespace {

bool is_claimed(const auto& entry, const Locks::Claim& claim) {
  return entry.second.user == claim.user && claim.tokens.contains(entry.first);
}

}  // namespace

bool is_within(const std::string& inner, const std::string& outer) {
  return (inner + "/").starts_with(outer + "/");
}

std::unique_lock<std::recursive_mutex> Locks::enter() {
  std::unique_lock held(mutex_);
  std::erase_if(by_token_, [now = wall_time()](const auto& entry) { return entry.second.until < now; });
  return held;
}

std::string Locks::take(const std::string& path, const std::string& user) {
  constexpr int most_each = 1000;
  const auto held = enter();
  if (bars(path, {})) return "";
  if (std::ranges::count(by_token_, user, [](const auto& entry) { return entry.second.user; }) >= most_each)
    throw Error(fmt::format("you hold {} locks already", most_each), "", Error::Kind::throttled);
  auto token = fmt::format("opaquelocktoken:{}-{}-{}-{}-{}", os::random_hex(4), os::random_hex(2),
                           os::random_hex(2), os::random_hex(2), os::random_hex(6));
  by_token_[token] = {path, user, wall_time() + life};
  return token;
}

std::string Locks::renew(const std::string& path, const Claim& claim) {
  const auto held = enter();
  for (auto& entry : by_token_) {
    if (!is_claimed(entry, claim) || !is_within(path, entry.second.path)) continue;
    entry.second.until = wall_time() + life;
    return entry.first;
  }
  return "";
}

bool Locks::release(const std::string& path, const Claim& claim) {
  const auto held = enter();
  return by_token_.erase(renew(path, claim)) > 0;
}

bool Locks::bars(const std::string& path, const Claim& claim) {
  const auto held = enter();
  return std::ranges::any_of(by_token_, [&](const auto& entry) {
    return !is_claimed(entry, claim) &&
           (is_within(path, entry.second.path) || is_within(entry.second.path, path));
  });
}

void Locks::forget(const std::string& path) {
  const auto held = enter();
  std::erase_if(by_token_, [&](const auto& entry) { return is_within(entry.second.path, path); });
}

}  // namespace muster::api
