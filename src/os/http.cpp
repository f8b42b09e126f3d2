#include "os/http.h"

#include <fmt/format.h>
#include <sys/socket.h>

#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <semaphore>
#include <thread>

#include "base/error.h"
#include "os/socket.h"

namespace muster::os::http {
namespace {

namespace beast = boost::beast;
using beast::http::string_body;

constexpr std::array statuses{std::pair{Error::Kind::input, 400}, std::pair{Error::Kind::not_found, 404},
                              std::pair{Error::Kind::unavailable, 503}, std::pair{Error::Kind::failed, 500}};

/// A blocking socket with a time limit, in the shape that Beast reads and writes. Asio's own has no limit.
class Stream {
 public:
  Stream(int socket, Duration patience) : socket_(socket) {
    const timeval limit{patience / 1s, (patience % 1s) / 1us};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      ::setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit);
  }

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, beast::error_code& error) {
    const auto buffer = beast::buffers_front(buffers);
    return transferred(TEMP_FAILURE_RETRY(::recv(socket_, buffer.data(), buffer.size(), 0)), error);
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, beast::error_code& error) {
    const auto bytes = beast::buffers_to_string(beast::buffers_prefix(1U << 18, buffers));
    return transferred(TEMP_FAILURE_RETRY(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL)), error);
  }

  // Beast's stream concepts ask for these, and nothing calls them.
  template <class Buffers>
  std::size_t read_some(const Buffers&);
  template <class Buffers>
  std::size_t write_some(const Buffers&);

 private:
  static std::size_t transferred(ssize_t count, beast::error_code& error) {
    error = count > 0 ? beast::error_code()
            : count == 0
                ? beast::error_code(boost::asio::error::eof)
                : beast::error_code(errno == EAGAIN ? ETIMEDOUT : errno, boost::system::system_category());
    return std::max<ssize_t>(count, 0);
  }

  int socket_;
};

template <class Parser>
beast::error_code receive(Stream& stream, Parser& parser, std::uint64_t limit) {
  beast::flat_buffer buffer;
  buffer.reserve(65536);
  parser.header_limit(65536);
  parser.body_limit(limit);
  beast::error_code error;
  // The header on its own: Beast 1.81 can miss the body limit when it parses both in one step.
  beast::http::read_header(stream, buffer, parser, error);
  if (!error) beast::http::read(stream, buffer, parser, error);
  return error;
}

Request read_request(Stream& stream, std::size_t limit) {
  beast::http::request_parser<string_body> parser;
  if (const auto error = receive(stream, parser, limit)) {
    throw input_error(
        "cannot read the request: " + error.message(),
        fmt::format("A request is HTTP/1.1, of at most {}.", format_bytes(static_cast<Bytes>(limit))));
  }
  auto message = parser.release();
  const auto url = boost::urls::parse_origin_form(message.target());
  if (!url) throw input_error("the request's path is malformed");
  Request request{.method = message.method_string(), .path = url->path(), .body = std::move(message.body())};
  for (const auto& parameter : url->params()) request.query[parameter.key] = parameter.value;
  return request;
}

Response refusal(const Error& error) {
  return {std::ranges::find(statuses, error.kind(), &std::pair<Error::Kind, int>::first)->second,
          dump({{"error", error.what()}, {"remedy", error.remedy()}})};
}

Response respond(Stream& stream, int socket, const Handler& handler, const Limits& limits) {
  try {
    auto request = read_request(stream, limits.request);
    request.peer = peer_address(socket);
    return handler(request);
  } catch (const Error& error) {
    return refusal(error);
  } catch (const Json::exception& error) {
    return refusal(input_error(fmt::format("the request's JSON is wrong: {}", error.what())));
  } catch (const std::exception& error) {
    return refusal(Error(error.what()));
  }
}

}  // namespace

void answer(int socket, const Handler& handler, const Limits& limits) {
  Stream stream(socket, 30s);
  auto response = respond(stream, socket, handler, limits);
  beast::http::response<string_body> message(static_cast<beast::http::status>(response.status), 11,
                                             std::move(response.body));
  message.set(beast::http::field::content_type, response.type);
  message.keep_alive(false);
  message.prepare_payload();
  beast::error_code client_left;
  beast::http::write(stream, message, client_left);
}

void serve(const Fd& listener, const Handler& handler, const Limits& limits) {
  std::counting_semaphore<> room(limits.connections);
  for (;;) {
    room.acquire();
    try {
      Fd socket(check(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept a connection"));
      std::thread([&, socket = std::move(socket)] {
        answer(socket.get(), handler, limits);
        room.release();
      }).detach();
    } catch (const std::exception&) {
      // Out of descriptors or threads: those that are being answered will free some.
      room.release();
      std::this_thread::sleep_for(50ms);
    }
  }
}

Json call(const Fd& socket, const Request& request, Duration patience) {
  boost::urls::url url;
  url.set_path(request.path);
  for (const auto& [key, value] : request.query) url.params().append({key, value});
  beast::http::request<string_body> message(beast::http::string_to_verb(request.method), url.buffer(), 11,
                                            request.body);
  message.set(beast::http::field::host, "muster");
  message.prepare_payload();

  Stream stream(socket.get(), patience);
  beast::error_code error;
  beast::http::write(stream, message, error);
  // A server that refuses early closes before the whole request is written, and its reason is worth more.
  beast::http::response_parser<string_body> parser;
  error = receive(stream, parser, UINT64_MAX);
  if (error)
    throw unavailable(fmt::format("no answer to {} {}: {}", request.method, request.path, error.message()));

  auto json = Json::parse(parser.get().body());
  const auto status = static_cast<int>(parser.get().result_int());
  if (status == 200) return json;
  const auto* known = std::ranges::find(statuses, status, &std::pair<Error::Kind, int>::second);
  throw Error(json.value("error", ""), json.value("remedy", ""),
              known == statuses.end() ? Error::Kind::failed : known->first);
}

}  // namespace muster::os::http
