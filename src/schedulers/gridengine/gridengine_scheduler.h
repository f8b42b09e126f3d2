#pragma once

#include <memory>

#include "model/site.h"
#include "ports/scheduler.h"

namespace muster::gridengine {

/// Its jobs are numbered from here, apart from Slurm's. Grid Engine's own numbers end at 9,999,999.
inline constexpr std::int64_t first_job = 5'000'001;

/// For use on the head. It does nothing until it is started.
std::unique_ptr<Scheduler> make_scheduler(const Site& site);

}  // namespace muster::gridengine
