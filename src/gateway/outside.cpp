#include "gateway/outside.h"

#include <fmt/format.h>

#include "base/json.h"
#include "model/web_keys.h"
#include "os/crypto.h"
#include "os/web.h"

namespace muster::gateway {
namespace {

Json ask_provider(os::web::Request request) {
  if (!is_private_url(request.url))
    throw Error(fmt::format("the provider's address {} is not https", in_quotes(request.url)));
  request.headers.emplace_back("Accept: application/json");
  request.patience = 15s;
  request.once = request.method == "POST";
  const auto reply = os::web::fetch(request);
  auto json = Json::parse(reply.body, nullptr, false);
  // GitHub refuses with status 200.
  if (reply.status == 200 && json.is_object() && !json.contains("error")) return json;
  const auto code =
      json.contains("error") && json["error"].is_string() ? ": " + in_quotes(json.value("error", "")) : "";
  throw unavailable(fmt::format("{} answered with status {}{}", request.url, reply.status, code));
}

std::string without_slash(const std::string& url) { return url.substr(0, url.find_last_not_of('/') + 1); }

Json configuration_of(const SignIn& way) {
  if (way.issuer.empty()) {
    return {{"authorization_endpoint", way.authorize_url},
            {"token_endpoint", way.token_url},
            {"token_endpoint_auth_methods_supported",
             {way.secret_in_form ? "client_secret_post" : "client_secret_basic"}}};
  }
  auto found = ask_provider({.url = without_slash(way.issuer) + "/.well-known/openid-configuration"});
  if (without_slash(found.value("issuer", "")) != without_slash(way.issuer))
    throw Error(fmt::format("{} calls itself {}", way.issuer, in_quotes(found.value("issuer", ""))));
  return found;
}

Json trade_code(const Attempt& attempt, const Json& configuration, const std::string& code) {
  const auto& way = attempt.way;
  std::map<std::string, std::string> form{{"grant_type", "authorization_code"},
                                          {"code", code},
                                          {"redirect_uri", attempt.redirect},
                                          {"code_verifier", attempt.verifier},
                                          {"client_id", way.client_id}};
  const auto methods = configuration.value("token_endpoint_auth_methods_supported", Strings{});
  Strings headers;
  // The form is preferred, since providers differ on how the header is escaped, and CILogon's ids need that.
  if (!way.client_secret.empty() && std::ranges::contains(methods, "client_secret_post")) {
    form["client_secret"] = way.client_secret;
  } else if (!way.client_secret.empty()) {
    headers.push_back("Authorization: Basic " +
                      os::base64(os::web::escape(way.client_id) + ":" + os::web::escape(way.client_secret)));
  }
  return ask_provider({.method = "POST",
                       .url = configuration.at("token_endpoint"),
                       .headers = headers,
                       .body = os::web::form(form)});
}

/// As OpenID Connect Core 1.0 says in 3.1.3.7.
std::string subject_of(const std::string& token, const Attempt& attempt, const Json& configuration) {
  const auto demand = [](bool holds, const char* fault) {
    if (!holds) throw Error(fmt::format("the ID token {}", fault));
  };
  const auto parts = split(token, ".");
  demand(parts.size() == 3, "is malformed");
  const auto header = Json::parse(os::from_base64_url(parts[0]), nullptr, false);
  const auto claims = Json::parse(os::from_base64_url(parts[1]), nullptr, false);
  demand(header.is_object() && claims.is_object(), "is malformed");
  const auto signs_it = [&](const Json& key) {
    return os::is_signed_by(os::from_base64_url(key.value("n", "")), os::from_base64_url(key.value("e", "")),
                            token.substr(0, token.rfind('.')), os::from_base64_url(parts[2]));
  };
  demand(header.value("alg", "") == "RS256" &&
             std::ranges::any_of(
                 ask_provider({.url = configuration.at("jwks_uri")}).value("keys", std::vector<Json>{}),
                 signs_it),
         "is not signed by the provider with RS256");
  const auto& client = attempt.way.client_id;
  const auto audience = claims.value("aud", Json());
  demand(claims.value("iss", "") == configuration.value("issuer", ""), "is from another issuer");
  demand(std::count(audience.begin(), audience.end(), client) > 0 && claims.value("azp", client) == client,
         "is for another client");
  demand(wall_time() < claims.value("exp", Time{}) + 1min, "has expired");
  demand(claims.value("nonce", "") == attempt.nonce, "is from another attempt");
  return claims.value("sub", "");
}

}  // namespace

std::string authorization_url(const Attempt& attempt, const std::string& state) {
  const auto& way = attempt.way;
  const std::string url = configuration_of(way).at("authorization_endpoint");
  if (!is_private_url(url)) throw Error("the provider's page for signing in is not https");
  std::map<std::string, std::string> query{{"response_type", "code"},
                                           {"client_id", way.client_id},
                                           {"redirect_uri", attempt.redirect},
                                           {"scope", way.scope},
                                           {"state", state},
                                           {"code_challenge_method", "S256"},
                                           {"code_challenge", os::base64_url(os::sha256(attempt.verifier))}};
  if (!way.issuer.empty()) query["nonce"] = attempt.nonce;
  return url + (url.contains('?') ? "&" : "?") + os::web::form(query);
}

std::string identity_for(const Attempt& attempt, const std::string& code, const std::string& issuer) {
  const auto& way = attempt.way;
  // RFC 9207: a code from one provider must not be sent to another.
  if (!issuer.empty() && !way.issuer.empty() && without_slash(issuer) != without_slash(way.issuer))
    throw Error("the answer is from another provider");
  const auto configuration = configuration_of(way);
  const auto tokens = trade_code(attempt, configuration, code);
  std::string subject;
  if (way.issuer.empty()) {
    const auto id =
        ask_provider({.url = way.profile_url,
                      .headers = {"Authorization: Bearer " + printable(tokens.value("access_token", ""))}})
            .value(Json::json_pointer(way.id_pointer), Json(""));
    subject = id.is_number_integer() ? dump(id) : id.get<std::string>();
  } else {
    subject = subject_of(tokens.value("id_token", ""), attempt, configuration);
  }
  if (subject.empty()) throw Error("the provider did not say who signed in");
  return (way.issuer.empty() ? way.profile_url : without_slash(way.issuer)) + " " + subject;
}

}  // namespace muster::gateway
