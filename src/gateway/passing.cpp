#include "gateway/passing.h"

#include <fmt/format.h>

#include "gateway/guards.h"
#include "os/web.h"

namespace muster::gateway {
namespace {

void keep_only(os::http::Headers& headers, std::string_view names) {
  std::erase_if(headers,
                [&](const auto& header) { return !std::ranges::contains(split(names, " "), header.first); });
}

/// A cluster's administrators are root on its head. They must not get to run a page here, where others'
/// clusters are too.
Response disarmed(Response response) {
  keep_only(response.headers,
            "accept-ranges allow content-disposition content-encoding content-range dav etag last-modified "
            "lock-token muster-next retry-after");
  response.headers["content-security-policy"] = "sandbox; default-src 'none'";
  if (!std::ranges::contains(std::array{"application/json", "application/xml; charset=utf-8", "text/plain"},
                             response.type))
    response.type = "application/octet-stream";
  return response;
}

std::shared_ptr<const Site> named_site(Visit& visit) {
  const auto clusters = visit.state.fleet.clusters();
  const auto found = clusters.find(visit.names.at("cluster"));
  if (!visit.identity || found == clusters.end()) throw not_a_member(visit);
  return found->second;
}

/// The request with only those headers, and with who makes it.
os::http::Request vouched(Visit& visit, const Site& site, std::string_view headers) {
  auto request = visit.request;
  keep_only(request.headers, headers);
  if (!visit.state.fleet.is_own(site) && visit.is_operator()) {
    request.headers[actor_header] = visit.who();
  } else if (visit.identity && visit.identity->sites.contains(site.id)) {
    const auto& own = visit.identity->sites.at(site.id);
    request.headers[credential_header] = own.user + " " + own.proof;
  } else {
    throw not_a_member(visit);
  }
  return request;
}

void take_basic_identity(Visit& visit, const std::string& authorization) {
  if (!lower(authorization).starts_with("basic ")) return;
  // A client's first requests come at once, and only one of them must count as a guess.
  auto& turns = visit.state.password_turns;
  const std::scoped_lock turn(turns.at(std::hash<std::string>()(authorization) % turns.size()));
  visit.identity = visit.state.passwords.find(authorization);
  if (visit.identity) return;
  const auto pair = os::from_base64(trim(authorization.substr(6)));
  const auto user = pair.substr(0, pair.find(':')), secret = pair.substr(pair.find(':') + 1);
  const bool is_token = secret.starts_with(token_prefix) && secret.size() == token_prefix.size() + 48;
  visit.identity = is_token ? visit.holder_of_token(secret) : visit.holder_of_password(user, secret);
  if (visit.identity) visit.state.passwords.put(authorization, *visit.identity);
}

}  // namespace

Response pass_on(Visit& visit, const openapi::Operation& operation) {
  auto& state = visit.state;
  const auto site = named_site(visit);
  auto request =
      vouched(visit, *site,
              "accept-encoding range if-range upgrade connection sec-websocket-key sec-websocket-version");
  request.path =
      std::string(openapi::root) +
      request.path.substr(fmt::format("{}/clusters/{}", openapi::root, visit.names.at("cluster")).size());
  if (operation.id != "terminal") request.headers.erase("upgrade");
  const auto guess = visit.who() + " changes a password";
  if (operation.id == "set_password") state.guesses_by_both.take(guess);
  auto response = disarmed(os::http::forward(state.fleet.connect(*site), request));
  if (operation.id == "set_password" && response.status != 403) state.guesses_by_both.give_back(guess);
  // So that the copy for a paused cluster has it too.
  if (request.method != "GET" &&
      (operation.access == openapi::Access::admin || operation.access == openapi::Access::self))
    state.fleet.roster(*site);
  return response;
}

Response open_notebook(Visit& visit) {
  const auto site = named_site(visit);
  return redirect(fmt::format("{}{}{}/{}/lab", visit.origin_at(visit.state.notebook_ports->of(site->id)),
                              openapi::notebook_root, site->spec.name,
                              os::web::escape(visit.names.at("job"))));
}

Response pass_notebook_on(Visit& visit, const std::string& site_id) {
  const auto& asked = visit.request;
  const bool navigates = asked.method == "GET" && asked.header("sec-fetch-dest") == "document";
  const auto parts = split(asked.path, "/");
  std::string place;
  auto response = os::http::or_refusal([&] {
    if (!navigates) check_origin(visit);
    visit.state.requests.take(visit.who());
    const auto clusters = visit.state.fleet.clusters();
    const auto found =
        std::ranges::find(clusters, site_id, [](const auto& entry) { return entry.second->id; });
    // A service worker would stay when the port has become another cluster's.
    if (found == clusters.end() || parts.size() < 4 || asked.headers.contains("service-worker") ||
        !asked.path.starts_with(fmt::format("{}{}/", openapi::notebook_root, found->second->spec.name)))
      throw not_found("this port serves only notebooks");
    visit.names["cluster"] = found->first;
    place = fmt::format("#/clusters/{}/jobs/{}", found->first, os::web::escape(parts[3]));
    const auto request =
        vouched(visit, *found->second,
                "accept accept-encoding connection content-type if-modified-since if-none-match range "
                "sec-websocket-key sec-websocket-protocol sec-websocket-version upgrade");
    const auto notebook = fmt::format("{} {} {}", visit.who(), site_id, parts[3]);
    if (!navigates && visit.state.ended_notebooks.find(notebook))
      return Response{410, std::string(openapi::notebook_gone)};
    auto answer = os::http::forward(visit.state.fleet.connect(*found->second), request);
    if (answer.status == 410 && !answer.headers.contains("server"))
      visit.state.ended_notebooks.put(notebook, true);
    // Above all no cookie, which would count for the app's port too.
    keep_only(answer.headers,
              "accept-ranges cache-control content-disposition content-encoding content-range "
              "content-security-policy etag last-modified location");
    return answer;
  });
  // The app can sign them in, and say what has become of the job.
  if (navigates && response.status >= 400 && response.type == "application/json")
    return redirect(fmt::format("{}/{}", visit.origin_at(visit.state.options.port), place));
  return response;
}

Response pass_webdav_on(Visit& visit) {
  const auto authorization = visit.request.header("authorization");
  auto response = os::http::or_refusal([&] {
    check_origin(visit);
    take_basic_identity(visit, authorization);
    visit.state.requests.take(visit.who());
    visit.names["cluster"] =
        split(std::string_view(visit.request.path).substr(openapi::webdav_root.size()), "/")[0];
    const auto site = named_site(visit);
    const auto request = vouched(visit, *site,
                                 "accept-encoding content-range depth destination if if-match if-none-match "
                                 "if-range lock-token overwrite range x-oc-mtime");
    return disarmed(os::http::forward(visit.state.fleet.connect(*site), request));
  });
  if (response.status == 401) {
    visit.state.passwords.take(authorization);
    response.headers["www-authenticate"] = R"(Basic realm="muster", charset="UTF-8")";
  }
  return response;
}

}  // namespace muster::gateway
