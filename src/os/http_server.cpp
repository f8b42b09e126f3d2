#include <fmt/format.h>
#include <sys/socket.h>
#include <zlib.h>

#include <boost/beast/http/status.hpp>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "os/http_wire.h"
#include "os/socket.h"

namespace muster::os::http {
namespace {

constexpr std::size_t worth_compressing = 4096;

Response refusal(const Error& error) {
  auto response =
      json_response({{"error", error.what()}, {"remedy", error.remedy()}}, status_of(error.kind()));
  if (error.kind() == Error::Kind::throttled) response.headers["retry-after"] = "30";
  return response;
}

void send(const Wire& wire, Response response, const Limits& limits, bool goes_on, bool with_body = true) {
  auto& headers = response.headers;
  if (limits.front != nullptr) headers.insert(limits.front->headers.begin(), limits.front->headers.end());
  headers.erase("content-length");
  if (response.chunked) {
    headers["transfer-encoding"] = "chunked";
  } else {
    // As enrol.sh spells it.
    headers["Content-Length"] = std::to_string(response.stream ? response.length : response.body.size());
  }
  headers["content-type"] = response.type;
  headers["connection"] = goes_on ? "keep-alive" : "close";
  const auto reason = boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(response.status));
  wire.write_head(fmt::format("HTTP/1.1 {} {}", response.status, std::string_view(reason)), headers,
                  with_body ? response.body : std::string_view());
  if (!response.stream || !with_body) return;
  response.chunked ? wire.write_chunks(response.stream)
                   : response.stream([&](std::string_view piece) { wire.write(piece); });
}

/// False if the connection is over.
bool exchange(int socket, Wire& wire, const Handler& handler, const Limits& limits, const std::string& peer) {
  Request request{};
  bool all_read = false;
  auto response = or_refusal([&] {
    request = wire.read_request();
    request.peer = peer;
    all_read = request.length == 0 && !request.chunked;
    request.unread = [&](const Sink& sink) {
      if (lower(request.header("expect")) == "100-continue") wire.write("HTTP/1.1 100 Continue\r\n\r\n");
      request.chunked ? wire.read_chunks(sink) : wire.read_body(request.length, sink);
      all_read = true;
    };
    if (limits.request) request.load(*limits.request);
    return handler(request);
  });
  if (response.take_over) return response.take_over(socket), false;

  if (response.body.size() > worth_compressing && !response.headers.contains("content-encoding") &&
      request.header("accept-encoding").contains("deflate")) {
    response.body = deflated(response.body);
    response.headers["content-encoding"] = "deflate";
  }
  const bool goes_on = limits.front != nullptr && all_read && request.header("connection") != "close";
  send(wire, std::move(response), limits, goes_on, request.method != "HEAD");
  // Closing with bytes unread would reset the connection, and the client might never see why.
  for (const Stopwatch lingering;
       limits.front != nullptr && !all_read && lingering.elapsed() < 2s && wire.awaits_reading(500ms);) {
    wire.read_body(1, [](auto) {});
    wire.take_surplus();
  }
  return goes_on;
}

/// Counts the connections that are open.
class Room {
 public:
  explicit Room(const Limits& limits) : limits_(limits) {}

  bool enter(const std::string& peer) {
    std::unique_lock lock(mutex_);
    const auto has_room = [&] { return all_ < limits_.connections; };
    if (limits_.front == nullptr) freed_.wait(lock, has_room);
    if (!has_room() || (limits_.front != nullptr && each_[peer] >= limits_.front->each_address)) return false;
    ++all_, ++each_[peer];
    return true;
  }

  void leave(const std::string& peer) {
    const std::scoped_lock lock(mutex_);
    --all_;
    if (--each_[peer] == 0) each_.erase(peer);
    freed_.notify_one();
  }

 private:
  const Limits& limits_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::ptrdiff_t all_ = 0;
  std::map<std::string, std::ptrdiff_t> each_;
};

void take_connection(const Fd& listener, const Handler& handler, const Limits& limits, Room& room) {
  auto socket = accept(listener);
  const auto peer = peer_address(socket.get());
  const auto* front = limits.front;
  if (front != nullptr && !front->admits(peer)) return;
  if (!room.enter(peer)) {
    if (front != nullptr && !front->unwrap)
      send(Wire(socket.get(), 1ms), refusal(unavailable("there are too many connections")), limits, false);
    return;
  }
  try {
    if (front != nullptr && front->unwrap) socket = front->unwrap(std::move(socket));
    std::thread([&, peer, socket = std::move(socket)] {
      answer(socket.get(), handler, limits, peer);
      room.leave(peer);
    }).detach();
  } catch (const std::exception&) {
    room.leave(peer);
    throw;
  }
}

}  // namespace

Response or_refusal(const std::function<Response()>& respond) {
  try {
    return respond();
  } catch (const Error& error) {
    return refusal(error);
  } catch (const Json::parse_error& error) {
    // Its own words quote the text, which may be a password.
    return refusal(input_error(fmt::format("the request is not JSON, from byte {} on", error.byte)));
  } catch (const Json::exception& error) {
    return refusal(
        input_error(fmt::format("the request's JSON is wrong: {}", split(error.what(), "] ").back())));
  } catch (const std::exception& error) {
    return refusal(Error(error.what()));
  }
}

std::string Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string Request::parameter(const std::string& key, const std::string& fallback) const {
  const auto found = query.find(key);
  if (found == query.end()) return fallback;
  if (found->second.contains('\0')) throw input_error(key + " holds a NUL");
  return found->second;
}

std::int64_t Request::number(const std::string& key, std::int64_t fallback, std::int64_t most) const {
  const auto value = parse_integer(parameter(key, std::to_string(fallback)));
  if (!value || *value < 0 || *value > most)
    throw input_error(fmt::format("{} must be a whole number from 0 to {}", key, most));
  return *value;
}

void Request::load(std::size_t limit) {
  const auto check = [&](std::uint64_t size) {
    if (size <= limit) return;
    throw Error(fmt::format("the request is larger than {}", format_bytes(static_cast<Bytes>(limit))), "",
                Error::Kind::too_large);
  };
  check(length);
  if (unread) std::exchange(unread, {})([&](std::string_view piece) { check((body += piece).size()); });
}

std::string deflated(std::string_view bytes) {
  auto size = ::compressBound(bytes.size());
  std::string packed(size, '\0');
  ::compress2(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
              bytes.size(), 3);
  packed.resize(size);
  return packed;
}

void answer(int socket, const Handler& handler, const Limits& limits, const std::string& peer) {
  try {
    Wire wire(socket, 60s);
    for (auto patience = 30s; wire.awaits_reading(patience) && exchange(socket, wire, handler, limits, peer);)
      patience = 60s;
  } catch (const std::exception&) {
    return;  // the client has left, or a stream broke off, which the client can tell by its length
  }
}

void serve(const Fd& listener, const Handler& handler, const Limits& limits) {
  for (Room room(limits);;) {
    try {
      take_connection(listener, handler, limits, room);
    } catch (const std::exception&) {
      // Out of descriptors or threads: those that are being answered will free some.
      std::this_thread::sleep_for(20ms);
    }
  }
}

}  // namespace muster::os::http
