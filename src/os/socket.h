#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/file.h"

namespace muster::os {

// Unix socket paths may be of any length. Connecting throws `unavailable` when nobody listens.

/// Replaces whatever is at `path`. Who may connect is decided by the rights on its folder.
Fd listen_unix(const Path& path);
Fd connect_unix(const Path& path);

Fd listen_tcp(const std::string& address, std::uint16_t port);
Fd connect_tcp(const std::string& address, std::uint16_t port);

/// The next connection. It sends at once, and ends within two minutes of its other side vanishing.
Fd accept(const Fd& listener);

std::pair<Fd, Fd> socket_pair();

/// Passes bytes both ways until either side hangs up.
void relay(int one, int other);

/// This machine's IPv4 addresses, but for loopback's.
std::vector<std::string> own_addresses();

std::uint16_t port_of(const Fd& listener);

/// Lets this process hold as many connections as a server may, where the system allows that.
void allow_many_connections();

/// The IPv4 address at the other end; empty for a Unix socket.
std::string peer_address(int socket);

/// The process at the other end of a Unix socket, as this process numbers it.
pid_t peer_process(int socket);

/// Hands `fd` to the process at the other end of a Unix socket.
void send_descriptor(int socket, int fd);

}  // namespace muster::os
