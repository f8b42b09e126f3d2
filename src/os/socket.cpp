#include "os/socket.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

#include "base/error.h"

namespace muster::os {
namespace {

Fd stream_socket(int family) {
  return Fd(check(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
}

/// sun_path holds 107 bytes, so the folder is named by a descriptor.
sockaddr_un unix_address(const Fd& folder, const Path& path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  (folder.path() / path.filename()).string().copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

sockaddr_in tcp_address(const std::string& text, std::uint16_t port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {}, .sin_zero = {}};
  if (::inet_pton(AF_INET, text.c_str(), &address.sin_addr) != 1) throw Error("not an IPv4 address: " + text);
  return address;
}

/// Empty for another family's.
std::string text_of(const sockaddr_in& address) {
  std::array<char, INET_ADDRSTRLEN> text{};
  if (address.sin_family == AF_INET) ::inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
  return text.data();
}

template <class Address>
Fd listen_at(int family, const Address& address, const std::string& name) {
  auto socket = stream_socket(family);
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const auto action = "listen at " + name;
  check(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), action);
  check(::listen(socket.get(), SOMAXCONN), action);
  return socket;
}

template <class Address>
Fd connect_to(int family, const Address& address, const std::string& name) {
  auto socket = stream_socket(family);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
    throw unavailable(fmt::format("cannot connect to {}: {}", name, std::generic_category().message(errno)));
  }
  return socket;
}

}  // namespace

Fd listen_unix(const Path& path) {
  std::filesystem::remove(path);
  return listen_at(AF_UNIX, unix_address(open(path.parent_path(), O_PATH), path), path);
}

Fd connect_unix(const Path& path) {
  const Fd folder(::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  return connect_to(AF_UNIX, unix_address(folder, path), path);
}

Fd listen_tcp(const std::string& address, std::uint16_t port) {
  return listen_at(AF_INET, tcp_address(address, port), fmt::format("{}:{}", address, port));
}

Fd connect_tcp(const std::string& address, std::uint16_t port) {
  auto socket = connect_to(AF_INET, tcp_address(address, port), fmt::format("{}:{}", address, port));
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

Fd accept(const Fd& listener) {
  Fd socket(check(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept a connection"));
  const int on = 1, two_minutes = 120'000;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &two_minutes, sizeof two_minutes);
  return socket;
}

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a pair of sockets");
  return {Fd(ends[0]), Fd(ends[1])};
}

void relay(int one, int other) {
  const auto pass = [](int from, int to) {
    std::array<char, 65536> bytes;
    for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(::recv(from, bytes.data(), bytes.size(), 0))) > 0 &&
                           ::send(to, bytes.data(), size, MSG_NOSIGNAL) == size;) {
    }
    for (const int socket : {from, to}) ::shutdown(socket, SHUT_RDWR);
  };
  // With a thread for each way, a side that does not read cannot keep the other from being read.
  const std::jthread back(pass, other, one);
  pass(one, other);
}

std::vector<std::string> own_addresses() {
  ifaddrs* list = nullptr;
  check(::getifaddrs(&list), "list this machine's addresses");
  std::vector<std::string> all;
  for (const auto* each = list; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr) continue;
    const auto text = text_of(*reinterpret_cast<const sockaddr_in*>(each->ifa_addr));
    if (!text.empty() && !text.starts_with("127.")) all.push_back(text);
  }
  ::freeifaddrs(list);
  return all;
}

std::uint16_t port_of(const Fd& listener) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  check(::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size), "find a socket's port");
  return ntohs(address.sin_port);
}

void allow_many_connections() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 20'000));
  ::setrlimit(RLIMIT_NOFILE, &files);
}

std::string peer_address(int socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  ::getpeername(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return text_of(address);
}

pid_t peer_process(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  check(::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a socket's other end");
  return peer.pid;
}

void send_descriptor(int socket, int fd) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
  const msghdr message{nullptr, 0, &data, 1, control.data(), control.size(), 0};
  auto* header = reinterpret_cast<cmsghdr*>(control.data());
  header->cmsg_len = CMSG_LEN(sizeof fd);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  check(::sendmsg(socket, &message, 0), "hand over a connection");
}

}  // namespace muster::os
