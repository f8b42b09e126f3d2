#include "os/http_wire.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/url/parse.hpp>
#include <charconv>

namespace muster::os::http {
namespace {

namespace beast = boost::beast;

using Kind = Error::Kind;
using KindAndStatus = std::pair<Kind, int>;
constexpr std::array<KindAndStatus, 9> statuses{{{Kind::input, 400},
                                                 {Kind::anonymous, 401},
                                                 {Kind::forbidden, 403},
                                                 {Kind::not_found, 404},
                                                 {Kind::conflict, 409},
                                                 {Kind::too_large, 413},
                                                 {Kind::throttled, 429},
                                                 {Kind::failed, 500},
                                                 {Kind::unavailable, 503}}};

constexpr std::uint32_t head_limit = 65536;

Error broken(ssize_t count) {
  return unavailable(count == 0        ? "the connection was closed"
                     : errno == EAGAIN ? "the connection timed out"
                                       : std::generic_category().message(errno));
}

Headers headers_in(const auto& message) {
  Headers headers;
  for (const auto& field : message) headers[lower(field.name_string())] = field.value();
  return headers;
}

}  // namespace

int status_of(Kind kind) { return std::ranges::find(statuses, kind, &KindAndStatus::first)->second; }

Kind kind_of(int status) {
  const auto* known = std::ranges::find(statuses, status, &KindAndStatus::second);
  return known == statuses.end() ? Kind::failed : known->first;
}

std::string path_in(const std::string& url) {
  const auto parsed = boost::urls::parse_uri_reference(url);
  if (!parsed || !parsed->is_path_absolute())
    throw input_error(fmt::format("{} is not a URL", in_quotes(url)));
  return parsed->path();
}

Wire::Wire(int socket, Duration patience) : socket_(socket) {
  const timeval limit{patience / 1s, (patience % 1s) / 1us};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(socket, SOL_SOCKET, option, &limit, sizeof limit);
}

void Wire::fill() {
  std::array<char, 65536> piece;
  const auto count = TEMP_FAILURE_RETRY(::recv(socket_, piece.data(), piece.size(), 0));
  if (count <= 0) throw broken(count);
  buffer_.append(piece.data(), count);
}

bool Wire::awaits_reading(Duration patience) {
  pollfd waiting{socket_, POLLIN, 0};
  char next = 0;
  return !buffer_.empty() ||
         (patience > 0s && TEMP_FAILURE_RETRY(::poll(&waiting, 1, static_cast<int>(patience / 1ms))) > 0 &&
          ::recv(socket_, &next, 1, MSG_PEEK) > 0);
}

template <class Parser>
void Wire::read_head(Parser& parser, Duration patience) {
  parser.header_limit(head_limit);
  parser.body_limit(UINT64_MAX);
  for (const Stopwatch reading; !parser.is_header_done();) {
    beast::error_code error = beast::http::error::need_more;
    if (!buffer_.empty()) buffer_.erase(0, parser.put(boost::asio::buffer(buffer_), error));
    if (error && error != beast::http::error::need_more)
      throw input_error("the message is not HTTP/1.1: " + error.message());
    if (!error) continue;
    if (patience > 0s) {
      pollfd waiting{socket_, POLLIN, 0};
      const auto left = std::max<Duration>(patience - reading.elapsed(), 0s);
      if (left == 0s || TEMP_FAILURE_RETRY(::poll(&waiting, 1, static_cast<int>(left / 1ms))) <= 0)
        throw input_error("the request came too slowly");
    }
    fill();
  }
}

Request Wire::read_request() {
  beast::http::request_parser<beast::http::empty_body> parser;
  read_head(parser, 10s);
  const auto& message = parser.get();
  if (message.count(beast::http::field::transfer_encoding) >
      (lower(message[beast::http::field::transfer_encoding]) == "chunked" ? 1 : 0))
    throw input_error("a body's only Transfer-Encoding can be chunked");
  const auto url = boost::urls::parse_origin_form(message.target());
  if (!url) throw input_error("the request's path is malformed");
  Request request{.method = message.method_string(),
                  .path = url->path(),
                  .headers = headers_in(message),
                  .length = parser.content_length().value_or(0),
                  .chunked = parser.chunked()};
  if (!message.keep_alive()) request.headers["connection"] = "close";
  for (const auto& parameter : url->params()) request.query[parameter.key] = parameter.value;
  return request;
}

Response Wire::read_response() {
  beast::http::response_parser<beast::http::empty_body> parser;
  read_head(parser, 0s);
  return {.status = static_cast<int>(parser.get().result_int()),
          .type = parser.get()[beast::http::field::content_type],
          .headers = headers_in(parser.get()),
          .length = parser.content_length().value_or(0),
          .chunked = parser.chunked()};
}

void Wire::read_body(std::uint64_t length, const Sink& sink) {
  while (length > 0) {
    if (buffer_.empty()) fill();
    const auto size = std::min<std::uint64_t>(length, buffer_.size());
    sink(std::string_view(buffer_).substr(0, size));
    buffer_.erase(0, size);
    length -= size;
  }
}

std::string Wire::read_line() {
  while (!buffer_.contains("\r\n") && buffer_.size() < head_limit) fill();
  const auto end = buffer_.find("\r\n");
  if (end >= head_limit) throw input_error("the body's chunks are malformed");
  auto line = buffer_.substr(0, end);
  buffer_.erase(0, end + 2);
  return line;
}

void Wire::read_chunks(const Sink& sink) {
  for (std::uint64_t size = 1; size > 0;) {
    const auto line = read_line();
    const auto [end, wrong] = std::from_chars(line.data(), line.data() + line.size(), size, 16);
    const bool is_size = wrong == std::errc() && (*end == '\0' || *end == ';');
    if (is_size) read_body(size, sink);
    // Which also refuses trailers.
    if (!is_size || !read_line().empty()) throw input_error("the body's chunks are malformed");
  }
}

void Wire::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto count = TEMP_FAILURE_RETRY(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count <= 0) throw broken(count);
    bytes.remove_prefix(count);
  }
}

void Wire::write_chunks(const Source& body) const {
  body([&](std::string_view piece) {
    if (!piece.empty()) write(fmt::format("{:x}\r\n{}\r\n", piece.size(), piece));
  });
  write("0\r\n\r\n");
}

void Wire::write_head(const std::string& first_line, const Headers& headers, std::string_view body) const {
  auto text = first_line + "\r\n";
  for (const auto& [name, value] : headers) text += fmt::format("{}: {}\r\n", name, printable(value));
  write(text.append("\r\n").append(body));
}

}  // namespace muster::os::http
