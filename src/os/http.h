#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/json.h"
#include "os/file.h"

/// HTTP/1.1 over connected stream sockets.
namespace muster::os::http {

inline constexpr std::size_t request_limit = 16U << 20;

/// A message that was read has the names in lower case.
using Headers = std::map<std::string, std::string>;
using Sink = std::function<void(std::string_view)>;
/// Hands a body over in pieces, once. Throws if it is cut short.
using Source = std::function<void(const Sink&)>;

struct Request {
  std::string method;
  std::string path;
  std::map<std::string, std::string> query{};
  std::string body{};
  Headers headers{};
  // Set by the server.
  std::string peer{};  ///< the client's IPv4 address, if it has one
  std::uint64_t length = 0;
  bool chunked = false;  ///< so its length is not known
  Source unread{};       ///< the body, until `load`

  /// Empty if there is none.
  std::string header(const std::string& name) const;
  /// Throws an input Error if it holds a NUL.
  std::string parameter(const std::string& key, const std::string& fallback = {}) const;
  /// Throws an input Error unless the parameter is from 0 to `most`.
  std::int64_t number(const std::string& key, std::int64_t fallback, std::int64_t most) const;
  /// Fills `body`. One of more than `limit` bytes is refused, and is read no further.
  void load(std::size_t limit);
};

struct Response {
  int status = 200;
  std::string body{};  ///< compressed, if it is long and the client takes that
  std::string type = "application/json";
  Headers headers{};
  std::uint64_t length = 0;
  bool chunked = false;                         ///< so the length of `stream` is not known
  Source stream{};                              ///< `length` bytes, in place of `body`
  std::function<void(int socket)> take_over{};  ///< in place of all the above
};

inline Response json_response(const Json& json, int status = 200) { return {status, dump(json)}; }

/// What a handler throws is answered as {"error", "remedy"}, with a status that follows its kind.
using Handler = std::function<Response(Request&)>;

/// The same, for a server that wants to see the status.
Response or_refusal(const std::function<Response()>& respond);

/// What a server needs that browsers and strangers reach. It keeps connections open between requests, and
/// refuses those that are too many, where another makes them wait.
struct Front {
  std::ptrdiff_t each_address = 0;  ///< connections
  Headers headers{};                ///< on every response that lacks them
  std::function<bool(const std::string& peer)> admits{};
  std::function<Fd(Fd)> unwrap{};  ///< from TLS, if there is that
};

struct Limits {
  std::ptrdiff_t connections = 1024;
  std::optional<std::size_t> request = request_limit;  ///< nothing leaves each body to the handler
  const Front* front = nullptr;
};

/// Answers what is asked on one connection. Never throws.
void answer(int socket, const Handler& handler, const Limits& limits = {}, const std::string& peer = {});

/// Answers each connection on a thread of its own, a bounded number at once.
[[noreturn]] void serve(const Fd& listener, const Handler& handler, const Limits& limits = {});

/// The JSON of a successful answer. Throws the server's own Error, or `unavailable` if no answer came.
Json call(const Fd& socket, const Request& request, Duration patience = 90s);

/// Passes a request on, and its answer back, without holding either body. Also a WebSocket.
Response forward(Fd socket, const Request& request);

/// Decoded. Throws an input Error unless `url` is one, or starts with its path.
std::string path_in(const std::string& url);

/// For Content-Encoding: deflate.
std::string deflated(std::string_view bytes);

}  // namespace muster::os::http
