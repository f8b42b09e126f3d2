#pragma once

#include "os/file.h"
#include "ports/sites.h"

/// Where Grid Engine's files are on the head.
namespace muster::gridengine::paths {

inline os::Path state() { return os::Path(layout::state) / "gridengine"; }
inline os::Path spool() { return state() / "spool"; }
/// A file for each host, with the shape and the address that it joined with.
inline os::Path hosts() { return state() / "hosts"; }
/// A file for each job whose input has been copied.
inline os::Path staged() { return state() / "staged"; }
/// SGE_ROOT, which every machine sees.
inline os::Path root() { return os::Path(layout::published) / "gridengine"; }
inline os::Path accounting() { return root() / "default/common/accounting"; }
/// A file for each barred user, with the refusal.
inline os::Path bars() { return root() / "barred"; }
inline os::Path pid_file() { return "/run/sge_qmaster.pid"; }
/// Written when sge_qmaster is found to have died.
inline os::Path crash_mark() { return "/run/sge_qmaster.crashed"; }
inline os::Path programs() { return "/usr/lib/gridengine"; }
/// In a user's home.
inline constexpr const char* tickets = ".muster/gridengine";

}  // namespace muster::gridengine::paths
