#pragma once

#include <memory>

#include "os/file.h"

namespace muster::os {

/// The server's side of TLS 1.2 and 1.3, for all connections on one thread. It lives as long as the process.
class Tls {
 public:
  Tls();
  ~Tls();

  /// For connections from now on. `pem` holds the certificates, the server's first, and the key. Throws an
  /// input Error if it does not.
  void use(const std::string& pem);

  /// A socket that carries in the clear what `socket` carries in TLS.
  Fd unwrap(Fd socket);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace muster::os
