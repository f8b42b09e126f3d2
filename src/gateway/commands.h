#pragma once

#include "base/json.h"
#include "os/file.h"
#include "ports/sites.h"

namespace muster::gateway {

/// With this variable set, a command tells its progress and its failure as lines of JSON on standard error,
/// and names the value to controllers as who is acting.
inline constexpr const char* actor_variable = "MUSTER_ACTOR";

struct Errand {
  Strings words{};
  std::string input{};
  std::string actor = "the web app";
};

/// Runs this program, which needs a process of its own to fork a keeper, and which then finishes its work
/// even if the gateway ends. Returns what --json prints, or throws the command's Error.
Json run_muster(const os::Path& home, const Errand& errand, const Show& show = {});

}  // namespace muster::gateway
