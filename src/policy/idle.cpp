#include "policy/idle.h"

#include <algorithm>

namespace muster::policy {
namespace {

/// Time for a person to type the next command.
constexpr Duration next_command = 10s;
/// That is granted to every node until the group has had this many jobs, and from then on to a few.
constexpr std::int64_t few_jobs = 50;
constexpr std::int64_t few_nodes = 4;
/// Time to drain a node and end its machine before another hour begins.
constexpr Duration hour_margin = 2min;

/// Waiting for as long as a replacement would take costs at most twice what the better choice would have.
Duration hold_for_queue(const IdleRule& rule) { return std::clamp(rule.boot, next_command, Demand::longest); }

}  // namespace

Hold hold(const IdleRule& rule, const Demand& demand, std::int64_t depth) {
  if (rule.fixed) return {*rule.fixed, Kept::by_setting};
  // Waiting into a new hour costs as much as a new machine, which is only paid for if a job does come.
  if (rule.billing == Billing::hour) return {0s, Kept::paid_for};

  const auto band = demand.band(depth);
  Hold longest{band.limit, Kept::for_demand, band.first_depth};
  const auto at_least = [&](Duration limit, Kept why) {
    if (limit > longest.limit) longest = {limit, why, longest.first_depth};
  };
  if (depth < few_nodes || demand.jobs() < few_jobs) {
    at_least(next_command, Kept::for_next_command);
  } else {
    longest.first_depth = std::max(longest.first_depth, few_nodes);
  }
  if (depth < rule.queued) at_least(hold_for_queue(rule), Kept::for_queue);
  return longest;
}

Time release_time(const IdleRule& rule, Time launched, Time held_until) {
  if (rule.fixed) return held_until;
  const auto paid_until = launched + billed_time(held_until - launched, rule.billing);
  return std::max(held_until, paid_until - (rule.billing == Billing::hour ? hour_margin : 0s));
}

Duration longest_idle(const IdleRule& rule, const Demand& demand) {
  return rule.fixed.value_or(
      std::max({billed_time(0s, rule.billing), demand.longest_limit(), hold_for_queue(rule)}));
}

std::string describe(Kept why) {
  switch (why) {
    case Kept::by_setting: return "";
    case Kept::for_next_command: return "another command may follow";
    case Kept::for_queue: return "one in the queue may take it";
    case Kept::for_demand: return "one is likely, going by the group's past jobs";
    case Kept::paid_for: break;
  }
  return "it is paid for anyway";
}

}  // namespace muster::policy
