// What people prove who they are with: passwords, keys, tokens, invitations and outside identities.

#include <fmt/format.h>

#include <algorithm>

#include "api/call.h"
#include "api/views.h"
#include "os/crypto.h"

namespace muster::api {
namespace {

constexpr auto invitation_life = 24h * 14;
constexpr std::size_t most_of_a_kind = 50;

/// Edits the person that the path names, and answers with what they are then.
Response edit_named(const Call& call, const std::string& what, const std::function<void(Person&)>& edit) {
  const auto& user = call.names.at("user");
  call.people.change(call.who, [&](Roster& roster) { return edit(roster.member(user)), what + " " + user; });
  return json_response(person_view(*call.people.roster(), user, call.cluster.now()));
}

/// An administrator who is removed must not be left holding another's way in. They do let people in for the
/// first time and reset passwords, which that person notices, but not the owner's.
void check_may_let_in(const Call& call, const std::string& user, bool by_password) {
  if (!call.credential || user == call.caller.user || (by_password && user != call.people.roster()->owner))
    return;
  throw forbidden(fmt::format("only {} or the operator may do that", user));
}

void check_room(std::size_t count, const char* things) {
  if (count >= most_of_a_kind)
    throw input_error(fmt::format("a person has at most {} {}", most_of_a_kind, things), "Remove one first.");
}

void check_removed(std::size_t count, const char* thing) {
  if (count == 0) throw not_found(fmt::format("there is no such {}", thing));
}

/// Hashes it now, since that is slow.
std::function<void(Person&)> password_setter(const std::string& password) {
  return [hash = os::hash_password(checked_password(password)),
          for_sudo = os::system_hash(password)](Person& person) {
    std::tie(person.password, person.system_password, person.stamp) =
        std::tuple(hash, for_sudo, os::random_hex(16));
    person.invitation.clear();
  };
}

Response set_password(const Call& call) {
  const auto body = call.body();
  check_may_let_in(call, call.names.at("user"), true);
  const auto& own = call.caller.password;
  if (call.credential && call.names.at("user") == call.caller.user && !own.empty() &&
      !os::matches_password(own, body.value("current", "")))
    throw forbidden("that is not your current password");
  return edit_named(call, "set the password of", password_setter(body.at("password")));
}

Response add_key(const Call& call) {
  check_may_let_in(call, call.names.at("user"), false);
  const auto key = checked_ssh_key(call.body().at("key"));
  return edit_named(call, "added an ssh key of", [&](Person& person) {
    std::erase_if(person.keys, [&](const auto& other) { return key_id(other) == key_id(key); });
    check_room(person.keys.size(), "ssh keys");
    person.keys.push_back(key);
  });
}

Response remove_key(const Call& call) {
  return edit_named(call, "removed an ssh key of", [&](Person& person) {
    check_removed(
        std::erase_if(person.keys, [&](const auto& key) { return key_id(key) == call.names.at("id"); }),
        "key");
  });
}

Response add_token(const Call& call) {
  check_may_let_in(call, call.names.at("user"), false);
  const auto body = call.body();
  const auto days = body.value("days", 365.0);
  if (days < 1 || days > 3650) throw input_error("a token lasts from 1 to 3650 days");
  const auto id = os::random_hex(4), secret = std::string(token_prefix) + os::random_hex(24);
  const auto now = call.cluster.now();
  const ApiToken token{checked_full_name(body.at("name")), os::fingerprint(secret), now,
                       now + 24h * std::lround(days)};
  edit_named(call, fmt::format("made token {} of", id), [&](Person& person) {
    check_room(person.tokens.size(), "tokens");
    person.tokens[id] = token;
  });
  return json_response({{"id", id}, {"token", secret}, {"expires", token.expires}});
}

Response remove_token(const Call& call) {
  return edit_named(call, fmt::format("revoked token {} of", call.names.at("id")), [&](Person& person) {
    check_removed(person.tokens.erase(call.names.at("id")), "token");
  });
}

Response remove_identity(const Call& call) {
  return edit_named(call, "unlinked an outside identity of", [&](Person& person) {
    const auto is_meant = [&](const auto& entry) { return digest(entry.first) == call.names.at("id"); };
    check_removed(std::erase_if(person.identities, is_meant), "identity");
    if (call.credential && person.user == call.caller.user && person.identities.empty() &&
        person.password.empty())
      throw conflict("that is your only way to sign in", "Set a password first.");
    person.stamp = os::random_hex(16);
  });
}

Response invite(const Call& call) {
  const std::set<std::string> users = call.body().at("users");
  auto made = Json::array();
  call.people.change(call.who, [&](Roster& roster) {
    for (const auto& user : users) {
      auto& person = roster.member(user);
      check_may_let_in(call, user, true);
      const auto secret = os::random_hex(24);
      person.invitation = os::fingerprint(secret);
      person.inviter = call.caller.user;
      person.invited_until = call.cluster.now() + invitation_life;
      made.push_back({{"user", user},
                      {"name", person.name},
                      {"email", person.email},
                      {"invitation", secret},
                      {"expires", person.invited_until}});
    }
    return users.empty() ? "" : fmt::format("invited {}", fmt::join(users, ", "));
  });
  return json_response({{"invitations", made}});
}

/// For the gateway, which keeps a copy to know the members of a paused cluster.
Response show_roster(const Call& call) {
  const auto present = call.people.roster();
  if (call.request.parameter("unless") == present->version) return json_response(nullptr);
  auto roster = *present;
  for (auto& entry : roster.people) entry.second.system_password.clear();
  return json_response(roster);
}

/// For the gateway: gives a password or an outside identity to the holder of an invitation or of a session.
Response admit(const Call& call) {
  const auto body = call.body();
  const std::string user = body.at("user"), identity = body.value("identity", "");
  const auto give_password = identity.empty() ? password_setter(body.at("password")) : nullptr;
  std::string stamp;
  call.people.change(user, [&](Roster& roster) {
    auto& person = roster.member(user);
    const bool invited = body.contains("invitation");
    if (invited ? !person.is_invited_by(body.at("invitation"), call.cluster.now())
                : person.stamp != body.value("stamp", ""))
      throw anonymous("that is no longer valid", "");
    if (invited) person.invitation.clear();
    if (give_password) {
      give_password(person);
    } else if (const auto* holder = roster.with_identity(identity); holder != nullptr && holder != &person) {
      throw conflict("that outside identity is already another person's");
    } else {
      check_room(person.identities.size(), "outside identities");
      person.identities[identity] = body.at("label");
    }
    stamp = person.stamp;
    return std::string(invited ? "accepted their invitation" : "linked an outside identity");
  });
  return json_response({{"stamp", stamp}});
}

}  // namespace

Handlers secret_handlers() {
  return {{"set_password", set_password},
          {"add_key", add_key},
          {"remove_key", remove_key},
          {"add_token", add_token},
          {"remove_token", remove_token},
          {"remove_identity", remove_identity},
          {"invite", invite},
          {"GET /roster", show_roster},
          {"POST /admit", admit}};
}

}  // namespace muster::api
