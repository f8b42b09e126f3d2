#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "gateway/entrances.h"
#include "gateway/visit.h"

namespace muster::gateway {
namespace {

/// Those of every cluster, by name.
std::map<std::string, SignIn> ways_in(State& state) {
  auto ways = state.options.own ? state.options.own->spec.web.sign_in : std::map<std::string, SignIn>{};
  for (const auto& [name, site] : state.fleet.clusters()) {
    if (site->state != SiteState::down)
      ways.insert(site->spec.web.sign_in.begin(), site->spec.web.sign_in.end());
  }
  return ways;
}

struct Invited {
  std::string cluster;
  std::shared_ptr<const Site> site;
  std::string user;
};

Invited invited_by(Visit& visit, const std::string& fingerprint) {
  visit.state.guesses_by_address.take(visit.request.peer);
  for (const auto& [name, site] : visit.state.fleet.clusters()) {
    for (const auto roster = visit.state.fleet.roster(*site); const auto& [user, person] : roster->people) {
      if (!person.is_invited_by(fingerprint, wall_time())) continue;
      visit.state.guesses_by_address.give_back(visit.request.peer);
      return {name, site, user};
    }
  }
  throw not_found("this invitation has been used, has expired or was replaced",
                  "Ask an administrator for a new one.");
}

Credential admit(State& state, const Site& site, const Json& what) {
  const auto answer = state.fleet.call(site, {.method = "POST", .path = "/api/v1/admit", .body = dump(what)});
  state.fleet.roster(site);
  return {what.at("user"), answer.at("stamp")};
}

Response enter(Visit& visit) {
  if (redeem(visit.state.options.home, visit.request.parameter("code")))
    return visit.signed_in_as({.has_link = true}, redirect("/"));
  if (visit.is_operator()) return redirect("/");
  visit.state.guesses_by_address.take(visit.request.peer);
  return redirect("/#/sign-in/link");
}

Response show_session(Visit& visit) {
  auto ways = Json::array(), providers = Json::array();
  for (const auto& [id, way] : ways_in(visit.state)) ways.push_back({{"id", id}, {"label", way.label}});
  for (const auto& [id, sites] : visit.state.options.providers) {
    if (visit.is_operator()) providers.push_back({{"id", id}, {"configured", sites->configured()}});
  }
  return json_response({{"signed_in", visit.is_signed_in()},
                        {"operator", visit.is_operator()},
                        {"ways", ways},
                        {"providers", providers}});
}

Response sign_in(Visit& visit) {
  const auto body = visit.body();
  return visit.signed_in_as(visit.holder_of_password(body.at("user"), body.at("password")),
                            json_response(Json::object()));
}

Response sign_out(Visit& visit) {
  visit.state.sessions.take(visit.cookie("session"));
  return {.body = "{}", .headers = {{"set-cookie", visit.set_cookie("session", "")}}};
}

Response use_invitation(Visit& visit) {
  const auto body = visit.body();
  const auto fingerprint = os::fingerprint(body.at("invitation").get<std::string>());
  const auto [cluster, site, user] = invited_by(visit, fingerprint);
  auto response = json_response({{"cluster", cluster}, {"user", user}});
  if (!body.contains("password")) return response;
  const auto credential =
      admit(visit.state, *site,
            {{"user", user}, {"invitation", fingerprint}, {"password", body.value("password", "")}});
  return visit.signed_in_as({.sites = {{site->id, credential}}}, std::move(response));
}

Response begin_sign_in(Visit& visit) {
  const auto body = visit.body();
  const auto ways = ways_in(visit.state);
  const auto way = ways.find(body.at("way"));
  if (way == ways.end()) throw not_found("there is no such way to sign in");
  Detour detour{{way->second, visit.origin() + "/auth/callback", os::random_hex(32), os::random_hex(16)},
                os::random_hex(16)};
  if (body.contains("invitation"))
    invited_by(visit, detour.invitation = os::fingerprint(body.value("invitation", "")));
  if (body.value("link", false)) {
    if (!visit.identity || visit.identity->sites.empty()) throw anonymous();
    detour.links_to = *visit.identity;
  }
  // Each asks the provider, so they count until they are finished.
  visit.state.guesses_by_address.take(visit.request.peer);
  auto response =
      json_response({{"url", authorization_url(detour.attempt, visit.state.detours.add(detour))}});
  response.headers["set-cookie"] = visit.set_cookie("detour", detour.browser);
  return response;
}

/// Gives the outside identity to whoever began the detour with an invitation, or while signed in.
void link_identity(Visit& visit, const Detour& detour, const std::string& outside) {
  Json what{{"identity", outside}, {"label", detour.attempt.way.label}};
  if (!detour.invitation.empty()) {
    const auto invited = invited_by(visit, detour.invitation);
    what.update({{"user", invited.user}, {"invitation", detour.invitation}});
    admit(visit.state, *invited.site, what);
    return;
  }
  for (const auto& [name, site] : visit.state.fleet.clusters()) {
    const auto own = detour.links_to.sites.find(site->id);
    if (own == detour.links_to.sites.end() || site->state != SiteState::running) continue;
    what.update({{"user", own->second.user}, {"stamp", own->second.proof}});
    admit(visit.state, *site, what);
  }
}

Response finish_sign_in(Visit& visit) {
  const auto& request = visit.request;
  const auto detour = visit.state.detours.take(request.parameter("state"));
  if (!detour || detour->browser != visit.cookie("detour")) return redirect("/#/sign-in/stale");
  visit.state.guesses_by_address.give_back(request.peer);
  if (request.parameter("code").empty()) return redirect("/#/sign-in/declined");
  try {
    const auto outside = identity_for(detour->attempt, request.parameter("code"), request.parameter("iss"));
    link_identity(visit, *detour, outside);
    auto identity =
        identity_of(visit.state, [&](const Roster& roster) { return roster.with_identity(outside); });
    if (identity.sites.empty()) return redirect("/#/sign-in/uninvited");
    spdlog::info("{} signed in from {} with {}", identity.sites.begin()->second.user, request.peer,
                 detour->attempt.way.label);
    return visit.signed_in_as(std::move(identity), redirect("/"));
  } catch (const Error& error) {
    spdlog::warn("signing in with {} failed: {}", detour->attempt.way.label, printable(error.what()));
    return redirect(error.kind() == Error::Kind::conflict ? "/#/sign-in/taken" : "/#/sign-in/failed");
  }
}

}  // namespace

Handlers session_handlers() {
  return {{"enter", enter},
          {"show_session", show_session},
          {"sign_in", sign_in},
          {"sign_out", sign_out},
          {"use_invitation", use_invitation},
          {"begin_sign_in", begin_sign_in},
          {"finish_sign_in", finish_sign_in}};
}

}  // namespace muster::gateway
