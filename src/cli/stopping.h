#pragma once

#include "cli/context.h"

/// What `pause` and `down` share.
namespace muster::cli {

/// Nothing if the controller does not answer: a broken cluster must still be possible to stop.
std::optional<Json> open_jobs(const Context& context, const Site& site);

inline constexpr std::string_view raise_budget =
    "Its files and its queue are kept. To go on, raise 'budget:' in the cluster file and run `muster up`.";

/// What to do about a cluster that is paused.
std::string how_to_resume(const Site& site);

/// "12 (train)".
std::string mention(const Json& job);

/// The controller ends the head itself, so a cluster is never left half stopped if this command is killed.
void shut_down(const Context& context, const Site& site, bool keep_queue);

/// Drops this machine's notes on a cluster that has been taken down.
void forget_cluster(const Context& context, const Site& site);

}  // namespace muster::cli
