#pragma once

#include <cstdint>

#include "os/file.h"
#include "ports/sites.h"

/// Where Slurm's files and ports are on the head.
namespace muster::slurm::paths {

inline os::Path state() { return os::Path(layout::state) / "slurm"; }
inline os::Path log() { return state() / "slurmctld.log"; }
inline os::Path endings() { return state() / "endings"; }
inline os::Path munge_key() { return state() / "munge.key"; }
inline os::Path config() { return os::Path(layout::published) / "slurm"; }
inline os::Path gate() { return "/run/gate"; }
inline os::Path pid_file() { return "/run/slurmctld.pid"; }
inline os::Path accounting() { return state() / "accounting"; }
inline os::Path history() { return accounting() / "history"; }
inline os::Path accounting_run() { return "/run/accounting"; }

}  // namespace muster::slurm::paths

namespace muster::slurm::ports {

inline constexpr std::uint16_t slurmctld = 6817;
inline constexpr std::uint16_t accounting = 6819;
/// slurmdbd's, with the next. slurmctld believes whoever answers there, so only root may listen on it.
inline constexpr std::uint16_t database = 219;

}  // namespace muster::slurm::ports
