#include "model/web_keys.h"

#include "model/cluster_file.h"
#include "model/file_values.h"
#include "model/roster.h"

namespace muster {
namespace {

SignIn preset(const std::string& name) {
  const std::map<std::string, SignIn> known{
      {"google", {.label = "Google", .issuer = "https://accounts.google.com", .scope = "openid email"}},
      {"cilogon", {.label = "your institution", .issuer = "https://cilogon.org"}},
      {"github",
       {.label = "GitHub",
        .scope = "",
        .authorize_url = "https://github.com/login/oauth/authorize",
        .token_url = "https://github.com/login/oauth/access_token",
        .profile_url = "https://api.github.com/user",
        .secret_in_form = true}},
      {"facebook",
       {.label = "Facebook",
        .scope = "public_profile",
        .authorize_url = "https://www.facebook.com/dialog/oauth",
        .token_url = "https://graph.facebook.com/oauth/access_token",
        .profile_url = "https://graph.facebook.com/me",
        .secret_in_form = true}},
      {"x",
       {.label = "X",
        .scope = "users.read tweet.read",
        .authorize_url = "https://x.com/i/oauth2/authorize",
        .token_url = "https://api.x.com/2/oauth2/token",
        .profile_url = "https://api.x.com/2/users/me",
        .id_pointer = "/data/id"}}};
  return known.contains(name) ? known.at(name) : SignIn{.label = name};
}

SignIn read_sign_in(const YamlValue& value) {
  using file_values::Value;
  if (!is_name(value.key()))
    throw value.key_error("a way to sign in is named in lower-case letters, digits and hyphens");
  auto way = preset(value.key());
  const auto url = [](Value v) {
    if (!is_private_url(v.text())) throw v.error(v.key() + " must be an https:// address");
    return v.text();
  };
  value.read({{"client_id", [&](Value v) { way.client_id = v.text(); }},
              {"client_secret", [&](Value v) { way.client_secret = v.text(); }},
              {"label", [&](Value v) { way.label = v.as(checked_full_name); }},
              {"issuer", [&](Value v) { way.issuer = url(v); }},
              {"authorize_url", [&](Value v) { way.authorize_url = url(v); }},
              {"token_url", [&](Value v) { way.token_url = url(v); }},
              {"profile_url", [&](Value v) { way.profile_url = url(v); }}});
  if (way.issuer.empty() && (way.authorize_url.empty() || way.token_url.empty() || way.profile_url.empty())) {
    throw value.key_error(
        fmt::format("{} needs an issuer", in_quotes(value.key())),
        "Add 'issuer: https://...'. Only google, cilogon, github, facebook and x do without.");
  }
  if (way.client_id.empty())
    throw value.key_error(fmt::format("{} needs a client_id", in_quotes(value.key())),
                          "The provider gives you one when you register this app with it.");
  return way;
}

}  // namespace

bool is_private_url(const std::string& url) {
  const auto parts = split(url, "/");
  if (parts.size() < 3 || parts[2].empty() || printable(url) != url ||
      url.find_first_of(" \\") != std::string::npos || parts[2].contains('@'))
    return false;
  const auto host = split(parts[2], ":")[0];
  return url.starts_with("https://") ||
         (url.starts_with("http://") && (host == "127.0.0.1" || host == "localhost"));
}

void read_web(const YamlValue& value, Web& web) {
  using file_values::Value;
  if (!value.is_map()) {
    web.serve = value.boolean();
    return;
  }
  value.read(
      {{"serve", [&](Value v) { web.serve = v.boolean(); }},
       {"control_point", [&](Value v) { web.control_point = v.boolean(); }},
       {"certificate", [&](Value v) { web.certificate_files = file_values::list(v, &YamlValue::text, 3); }},
       {"acme", [&](Value v) { web.acme_email = v.as(checked_email); }},
       {"sign_in", [&](Value v) {
          for (const auto& way : v.entries()) web.sign_in[way.key()] = read_sign_in(way);
        }}});
  if (!web.acme_email.empty() && !web.certificate_files.empty())
    throw value.key_error("a certificate is either your own or from acme", "Remove one of the two.");
  web.serve |= web.control_point || !web.acme_email.empty() || !web.certificate_files.empty();
}

}  // namespace muster
