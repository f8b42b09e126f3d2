#include "gateway/visit.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

namespace muster::gateway {

Identity identity_of(State& state, const std::function<const Person*(const Roster&)>& pick) {
  Identity identity;
  for (const auto& [name, site] : state.fleet.clusters()) {
    const auto roster = state.fleet.roster(*site);
    if (const auto* person = pick(*roster)) identity.sites[site->id] = {person->user, person->stamp};
  }
  return identity;
}

Visit::Visit(State& whole, os::http::Request& asked) : state(whole), request(asked) {
  const auto authorization = request.header("authorization");
  identity = lower(authorization).starts_with("bearer ")
                 ? holder_of_token(std::string(trim(authorization.substr(7))))
                 : state.sessions.find(cookie("session"));
}

std::optional<Identity> Visit::holder_of_token(const std::string& token) const {
  const auto proof = os::fingerprint(token);
  const auto search = [&](auto roster_of) -> std::optional<Identity> {
    for (const auto& [name, site] : state.fleet.clusters()) {
      for (const auto roster = (state.fleet.*roster_of)(*site); const auto& [user, person] : roster->people) {
        if (std::ranges::any_of(person.tokens,
                                [&](const auto& entry) { return entry.second.fingerprint == proof; }))
          return Identity{.sites = {{site->id, {user, proof}}}};
      }
    }
    return std::nullopt;
  };
  if (auto known = search(&Fleet::last_roster)) return known;
  state.guesses_by_address.take(request.peer);
  auto found = search(&Fleet::roster);
  if (found) state.guesses_by_address.give_back(request.peer);
  return found;
}

Identity Visit::holder_of_password(const std::string& name, const std::string& password) const {
  const auto user = lower(trim(name)).substr(0, 255), peer = request.peer;
  const std::array turns{std::pair{&state.guesses_by_both, peer + " " + user},
                         std::pair{&state.guesses_by_address, peer}, std::pair{&state.guesses_by_name, user}};
  for (const auto& [throttle, key] : turns) throttle->take(key);
  bool tried = false;
  auto holder = identity_of(state, [&](const Roster& roster) -> const Person* {
    const auto found = roster.people.find(user);
    if (found == roster.people.end() || found->second.password.empty()) return nullptr;
    tried = true;
    return os::matches_password(found->second.password, password) ? &found->second : nullptr;
  });
  // So that the time does not tell which names exist.
  if (!tried) os::matches_password("", password);
  if (holder.sites.empty()) throw anonymous("the user name or the password is wrong", "");
  for (const auto& [throttle, key] : turns) throttle->give_back(key);
  spdlog::info("{} signed in from {} with a password", user, peer);
  return holder;
}

std::string Visit::origin() const {
  return (state.options.uses_tls() ? "https://" : "http://") + lower(request.header("host"));
}

std::string Visit::origin_at(std::uint16_t port) const {
  return fmt::format("{}://{}:{}", state.options.uses_tls() ? "https" : "http",
                     split(request.header("host"), ":")[0], port);
}

bool Visit::is_operator() {
  if (!identity || identity->has_link) return identity.has_value();
  const auto& own = state.options.own;
  if (!own || !own->spec.web.control_point || !identity->sites.contains(own->id)) return false;
  if (!is_operator_) {
    const auto roster = state.fleet.roster(*own);
    const auto* person = roster->admit(identity->sites.at(own->id), wall_time());
    is_operator_ = person != nullptr && person->admin;
  }
  return *is_operator_;
}

std::optional<Standing> Visit::standing_in(const Site& site) {
  if (!state.fleet.is_own(site) && is_operator()) return Standing{site.owner, Rank::operator_rank};
  if (!identity || !identity->sites.contains(site.id)) return std::nullopt;
  const auto roster = state.fleet.roster(site);
  const auto* person = roster->admit(identity->sites.at(site.id), wall_time());
  if (person == nullptr) return std::nullopt;
  return Standing{person->user, person->admin ? Rank::admin : Rank::member};
}

bool Visit::is_signed_in() {
  return is_operator() || std::ranges::any_of(state.fleet.clusters(), [&](const auto& entry) {
           return standing_in(*entry.second).has_value();
         });
}

std::string Visit::who() const {
  if (!identity) return request.peer;
  if (identity->sites.empty()) return "the operator";
  const auto& own = state.options.own;
  return own && own->spec.web.control_point && identity->sites.contains(own->id)
             ? fmt::format("{} of {}", identity->sites.at(own->id).user, own->spec.name)
             : identity->sites.begin()->second.user;
}

/// Browsers share cookies between the ports of a host.
std::string Visit::cookie_name(const std::string& purpose) const {
  return fmt::format("{}muster-{}-{}", state.options.uses_tls() ? "__Host-" : "", purpose,
                     state.options.port);
}

std::string Visit::cookie(const std::string& purpose) const {
  const auto all = request.header("cookie"), start = cookie_name(purpose) + "=";
  for (const auto each : split(all, ";")) {
    if (trim(each).starts_with(start)) return std::string(trim(each).substr(start.size()));
  }
  return "";
}

std::string Visit::set_cookie(const std::string& purpose, const std::string& value) const {
  return fmt::format("{}={}; Path=/; HttpOnly; SameSite=Lax; Max-Age={}{}", cookie_name(purpose), value,
                     value.empty() ? 0 : 24h * 14 / 1s, state.options.uses_tls() ? "; Secure" : "");
}

Response Visit::signed_in_as(Identity who, Response response) const {
  state.sessions.take(cookie("session"));
  response.headers["set-cookie"] = set_cookie("session", state.sessions.add(std::move(who)));
  return response;
}

}  // namespace muster::gateway
