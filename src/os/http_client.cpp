#include <fmt/format.h>

#include "os/http_wire.h"
#include "os/socket.h"
#include "os/web.h"

namespace muster::os::http {
namespace {

/// The answer, all but its body.
Response ask(Wire& wire, const Request& request) {
  auto headers = request.headers;
  headers["host"] = "muster";
  const bool chunked = request.unread && request.chunked;
  if (chunked) headers["transfer-encoding"] = "chunked";
  if (!chunked)
    headers["content-length"] = std::to_string(request.unread ? request.length : request.body.size());
  // So that the client is not asked for a long body that would be refused.
  const bool asks_first = chunked || (request.unread && request.length > 65536);
  if (asks_first) headers["expect"] = "100-continue";
  try {
    wire.write_head(fmt::format("{} {}?{} HTTP/1.1", request.method, web::escape_path(request.path),
                                web::form(request.query)),
                    headers, request.body);
    if (asks_first) {
      if (auto early = wire.read_response(); early.status != 100) return early;
    }
    if (chunked) wire.write_chunks(request.unread);
    if (!chunked && request.unread) request.unread([&](std::string_view piece) { wire.write(piece); });
  } catch (const Error&) {
    // A server that refuses early closes before the whole request is written, and its reason is worth more.
    if (!wire.awaits_reading(1ms)) throw;
  }
  return wire.read_response();
}

Error no_answer(const Request& request, const Error& cause) {
  return unavailable(fmt::format("no answer to {} {}: {}", request.method, request.path, cause.what()));
}

}  // namespace

Json call(const Fd& socket, const Request& request, Duration patience) {
  Wire wire(socket.get(), patience);
  Response response;
  try {
    response = ask(wire, request);
    wire.read_body(response.length, [&](std::string_view piece) { response.body += piece; });
  } catch (const Error& error) {
    throw no_answer(request, error);
  }
  auto json = parse_untrusted(response.body);
  if (response.status < 300) return json;
  throw Error(json.value("error", ""), json.value("remedy", ""), kind_of(response.status));
}

Response forward(Fd socket, const Request& request) {
  const auto upstream = std::make_shared<Fd>(std::move(socket));
  const auto wire = std::make_shared<Wire>(upstream->get(), 10min);
  Response response;
  try {
    response = ask(*wire, request);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::input) throw;
    throw no_answer(request, error);
  }
  if (response.status == 101 && request.headers.contains("upgrade")) {
    Headers headers{{"connection", "upgrade"}, {"upgrade", "websocket"}};
    for (const char* name : {"sec-websocket-accept", "sec-websocket-protocol"}) {
      if (response.headers.contains(name)) headers[name] = response.headers[name];
    }
    response.take_over = [upstream, wire, headers](int client) {
      Wire(client, 0s).write_head("HTTP/1.1 101 Switching Protocols", headers, wire->take_surplus());
      relay(client, upstream->get());
    };
  } else {
    response.stream = [upstream, wire, length = response.length,
                       chunked = response.chunked](const Sink& sink) {
      chunked ? wire->read_chunks(sink) : wire->read_body(length, sink);
    };
  }
  return response;
}

}  // namespace muster::os::http
