#pragma once

#include <memory>

#include "ports/scheduler.h"

namespace muster::schedulers {

struct Backend {
  std::string name;        ///< as in a cluster file
  std::int64_t first_job;  ///< its jobs' numbers go from this up to the next back end's
  std::unique_ptr<Scheduler> scheduler;
};

/// What the store knows. Each may be called from any thread.
struct Facts {
  std::function<std::vector<Group>()> groups;
  std::function<std::int64_t(const std::string& scheduler)> last_job;
  std::function<std::int64_t()> people;
};

/// All of a cluster's schedulers as one. Each runs from when a group first names it. Once none does, it goes
/// on with its queue until the cluster is paused while that is empty.
std::unique_ptr<Scheduler> make_router(std::vector<Backend> backends, Facts facts);

}  // namespace muster::schedulers
