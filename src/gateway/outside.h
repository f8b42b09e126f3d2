#pragma once

#include "model/cluster.h"

/// Signing in with another service: OpenID Connect or plain OAuth 2, both with a code and PKCE.
namespace muster::gateway {

/// What only this server knows of one attempt.
struct Attempt {
  SignIn way{};
  std::string redirect{};
  std::string verifier{};
  std::string nonce{};
};

/// Where to send the browser.
std::string authorization_url(const Attempt& attempt, const std::string& state);

/// Who the browser's user is: the provider's address, a space, and their lasting id there. `issuer` is what
/// came back with the code, if anything did. Throws an Error that holds no secret.
std::string identity_for(const Attempt& attempt, const std::string& code, const std::string& issuer);

}  // namespace muster::gateway
