#pragma once

#include "os/file.h"
#include "ports/sites.h"

/// The server of the web app. It knows who is asking, passes what concerns a cluster on to its controller,
/// and makes and removes clusters by running muster's own commands.
namespace muster::gateway {

struct Options {
  os::Path home{};                            ///< $MUSTER_HOME
  std::map<std::string, Sites*> providers{};  ///< empty on a head that serves only itself
  std::optional<Site> own{};                  ///< the site on whose head it runs
  std::string address = "127.0.0.1";
  std::uint16_t port = 8642;
  Strings allow{};            ///< ranges, besides loopback
  Strings names{};            ///< by which browsers may ask for it, besides addresses
  std::string certificate{};  ///< with its key
  std::string acme_email{};

  bool on_loopback() const { return address.starts_with("127."); }
  bool uses_tls() const { return !on_loopback() || !certificate.empty() || !acme_email.empty(); }
};

/// Calls `ready` once it listens, with its address as in "https://host:port", and its certificate's
/// fingerprint if that is self-signed.
[[noreturn]] void serve(const Options& options,
                        const std::function<void(const std::string&, const std::string&)>& ready);

}  // namespace muster::gateway
