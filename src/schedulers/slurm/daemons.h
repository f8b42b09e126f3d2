#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/site.h"
#include "schedulers/slurm/accounting.h"

/// munged, slurmctld and the accounting on the head, and their configuration.
namespace muster::slurm {

/// Makes the folders, the key and the files that are watched, unless they exist.
void prepare_head();

/// MaxNodeCount. Every query of slurmctld costs in proportion to it.
std::size_t node_room();

/// Raises the room if `nodes` outgrows it, but only while no job runs: that restarts slurmctld, and 22.05
/// then forgets where running jobs' nodes are, so their next srun would fail.
bool start_daemons(const Site& site, std::size_t nodes, std::int64_t last_job,
                   std::optional<Accounting>& accounting);
void stop_daemons();

/// Whether slurmctld has logged more since `offset` than that it misses the database, as it does every few
/// seconds until that starts. Moves `offset` on.
bool log_has_news(std::int64_t& offset);

std::string join_script(const std::string& node, const Group& group);

}  // namespace muster::slurm
