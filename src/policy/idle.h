#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/cluster.h"
#include "policy/demand.h"

/// When an idle node is released. Real clusters and the replay of logs both ask here.
namespace muster::policy {

/// What is known of a group, besides its Demand.
struct IdleRule {
  std::optional<Duration> fixed{};  ///< nothing means auto
  Billing billing = Billing::second;
  Duration boot{};
  std::int64_t queued = 0;  ///< as Snapshot::queued_cpus, and so the most nodes that those jobs can take
};

enum class Kept { by_setting, for_next_command, for_queue, for_demand, paid_for };

struct Hold {
  Duration limit{};  ///< from when the node became idle
  Kept why = Kept::by_setting;
  std::int64_t first_depth = 0;  ///< the same holds for the nodes above it, up to this depth
};

/// How long the idle node with `depth` more recently freed ones above it is worth paying for. Holds end from
/// the bottom of the stack up: one that is over still lasts as long as any below it.
Hold hold(const IdleRule& rule, const Demand& demand, std::int64_t depth);

/// When a node whose hold ends at `held_until` is released: auto goes on to use up what is paid for anyway.
Time release_time(const IdleRule& rule, Time launched, Time held_until);

/// No idle node is kept longer than this, until more is learnt.
Duration longest_idle(const IdleRule& rule, const Demand& demand);

/// To follow "until then". Empty for a fixed timeout, which needs no reason.
std::string describe(Kept why);

}  // namespace muster::policy
