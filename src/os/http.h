#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/json.h"
#include "os/file.h"

/// HTTP/1.1 over a connected stream socket, one exchange a connection.
namespace muster::os::http {

inline constexpr std::size_t request_limit = 16U << 20;

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query{};
  std::string body{};
  std::string peer{};  ///< set by the server: the client's IPv4 address, if it has one
};

struct Response {
  int status = 200;
  std::string body{};
  std::string type = "application/json";
};

/// What a handler throws is answered as {"error", "remedy"}, with a status that follows its kind.
using Handler = std::function<Response(const Request&)>;

struct Limits {
  std::ptrdiff_t connections = 1024;
  std::size_t request = request_limit;
};

/// Answers the request on one connection. Never throws.
void answer(int socket, const Handler& handler, const Limits& limits = {});

/// Answers each connection on a thread of its own, a bounded number at once.
[[noreturn]] void serve(const Fd& listener, const Handler& handler, const Limits& limits = {});

/// The JSON of a successful answer. Throws the server's own Error, or `unavailable` if no answer came.
Json call(const Fd& socket, const Request& request, Duration patience = 90s);

}  // namespace muster::os::http
