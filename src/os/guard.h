#pragma once

#include <stop_token>

#include "os/process.h"

namespace muster::os {

using MayConnect = std::function<bool(const std::string& address, int port)>;

/// As run, without input, output or a time limit. Each connection that the command or its children open to an
/// IP address is refused unless `may_connect`. That holds after any redirect or name look-up, but not against
/// a program that sets out to evade it. `stop` sends SIGTERM.
Result run_guarded(Command command, const MayConnect& may_connect, const std::stop_token& stop);

}  // namespace muster::os
