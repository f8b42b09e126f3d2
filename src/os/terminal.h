#pragma once

#include "os/http.h"
#include "os/process.h"

namespace muster::os {

/// Takes up a request for a WebSocket, and runs a command on a terminal behind it until either ends. Binary
/// messages are keys one way and the screen the other. A text message gives the size, as "COLUMNS ROWS".
/// It also ends when `check_caller`, which is called twice a second, throws.
void serve_terminal(int socket, const http::Request& request, Command command,
                    const std::function<void()>& check_caller);

}  // namespace muster::os
