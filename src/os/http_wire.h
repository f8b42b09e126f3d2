#pragma once

#include "base/error.h"
#include "os/http.h"

/// What the HTTP server and client share.
namespace muster::os::http {

int status_of(Error::Kind kind);
Error::Kind kind_of(int status);

/// Messages on a socket that it does not own. Each call throws `unavailable` if the other side is gone or
/// too slow.
class Wire {
 public:
  /// `patience` is for each piece of a message.
  Wire(int socket, Duration patience);

  /// False if the other side hangs up, or sends nothing in that time.
  bool awaits_reading(Duration patience);

  /// All but the body. Throws an input Error if it is malformed, or takes more than ten seconds.
  Request read_request();
  /// All but the body.
  Response read_response();
  void read_body(std::uint64_t length, const Sink& sink);
  void read_chunks(const Sink& sink);
  /// What has come beyond the last message.
  std::string take_surplus() { return std::exchange(buffer_, {}); }

  void write(std::string_view bytes) const;
  void write_chunks(const Source& body) const;
  void write_head(const std::string& first_line, const Headers& headers, std::string_view body = {}) const;

 private:
  void fill();
  std::string read_line();
  template <class Parser>
  void read_head(Parser& parser, Duration patience);

  int socket_;
  std::string buffer_;
};

}  // namespace muster::os::http
