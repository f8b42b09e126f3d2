#include "policy/servers.h"

#include <fmt/format.h>

#include "policy/transitions.h"

namespace muster::policy {
namespace {

/// They send a pulse every two seconds.
constexpr Duration silent_among_others = 15s;
/// When none is heard, the fault is more likely the head's.
constexpr Duration silent_alone = 5min;

}  // namespace

std::string why_fenced(const Node& node, const std::map<std::string, Pulse>& pulses, Time now) {
  const auto own = pulses.find(node.machine);
  if (own == pulses.end()) return {};
  const auto last = own->second.time;
  // After a pause of the head's, the pulses come back one by one. So the witness must have been heard
  // throughout.
  const auto witnesses = [&](const auto& other) {
    return other.second.steady_since <= last && other.second.time > last + silent_among_others;
  };
  if (now < last + silent_alone && std::ranges::none_of(pulses, witnesses)) return {};
  return fmt::format("it has been silent for {}",
                     format_duration(std::chrono::floor<std::chrono::seconds>(now - last)));
}

Node take_over(Node& standby, const Group& servers, const std::string& name, Time now, Changes& changes) {
  const auto because =
      fmt::format("it keeps a share of the parallel file system, and was {} before", standby.name);
  Node server{.name = name,
              .scheduler = servers.scheduler,
              .role = Role::storage,
              .group = servers.name,
              .recipe = servers.recipe(),
              .created = now,
              .launched = now,
              .hourly = standby.hourly,
              .token = standby.token,
              .machine = standby.machine,
              .address = standby.address,
              .started_because = because};
  end(standby, Fate::released, false, "its machine takes over as " + name, now, changes);
  move(server, NodeState::booting, now, changes, "takeover", because);
  return server;
}

}  // namespace muster::policy
