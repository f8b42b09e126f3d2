#pragma once

#include <mutex>
#include <optional>

#include "base/clock.h"
#include "base/text.h"

namespace muster::aws {

struct Keys {
  std::string id{};
  std::string secret{};
  std::string token{};
  Time expires = Time::max();
};

/// Keys that are fetched when first needed, and again before they expire. Any thread may call it.
class Credentials {
 public:
  explicit Credentials(std::function<Keys()> fetch) : fetch_(std::move(fetch)) {}
  Keys get();
  /// After AWS has refused them.
  void forget();

 private:
  std::function<Keys()> fetch_;
  std::mutex mutex_;
  std::optional<Keys> keys_;
  Time fetched_;
};

/// From the environment, from a profile's own keys, or from the AWS CLI, which knows SSO and roles.
Keys user_keys();
/// On an instance: its role's.
Keys role_keys();

/// On a head.
std::string from_metadata(const std::string& item);

/// Set on a control point, where the user's keys are the head's.
inline constexpr const char* control_point_variable = "MUSTER_CONTROL_POINT";
bool on_control_point();

bool user_has_account();
/// From the environment or the profile; us-east-1 if neither has one.
std::string user_region();
/// The profile's, or the environment's, own setting. Empty if there is none.
std::string user_setting(const char* variable, const std::string& key);

}  // namespace muster::aws
