#pragma once

#include <set>

#include "ports/scheduler.h"
#include "schedulers/gridengine/listing.h"
#include "schedulers/gridengine/ticket.h"

namespace muster::gridengine {

/// What muster knows beside Grid Engine's listing.
struct Knowledge {
  Time now{};
  std::vector<Group> groups{};
  std::map<std::int64_t, Ticket> tickets{};
  std::map<std::int64_t, Restraint> restraints{};  ///< of waiting jobs that have no ticket
  std::set<std::string> outdated{};
  std::set<std::string> expected{};       ///< names that were wanted at the last look
  std::set<std::string> listed{};         ///< keys that were in the queue then
  std::map<std::string, Time> resting{};  ///< by key: no node is started for it before this
  std::set<std::int64_t> unstaged{};      ///< jobs that wait for their input
  std::set<std::string> barred{};
};

struct Picture {
  std::vector<JobReport> queue;
  Slots slots;
};

/// The queue and the slots as a scheduler would report them that could place jobs on nodes that are off.
/// Pure.
Picture picture_of(const Listing& listing, const Knowledge& knowledge);

}  // namespace muster::gridengine
