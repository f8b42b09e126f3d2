#pragma once

#include <map>
#include <set>

#include "base/json.h"

namespace muster {

struct ApiToken {
  std::string name{};
  std::string fingerprint{};
  Time created{};
  Time expires{};
};

/// Someone who has, or had, an account on the cluster.
struct Person {
  std::string user{};
  int uid = 0;  ///< also of their own group, and never anyone else's
  std::string name{};
  std::string email{};
  bool admin = false;
  bool removed = false;
  bool leaving = false;  ///< removed, and some of their jobs or processes may be left
  Time added{};
  std::string stamp{};  ///< what a session holds, so that a new one ends their sessions
  std::string password{};
  std::string system_password{};  ///< the same, hashed for sudo
  Strings keys{};
  std::map<std::string, ApiToken> tokens{};         ///< by id
  std::map<std::string, std::string> identities{};  ///< each outside one, to its provider's label
  std::string invitation{};                         ///< a fingerprint
  std::string inviter{};
  Time invited_until{};

  bool is_invited_by(const std::string& fingerprint, Time now) const {
    return !invitation.empty() && invitation == fingerprint && now < invited_until;
  }
};

/// A group with a folder in /shared. One that was removed keeps its number, which its files have.
struct Project {
  int gid = 0;
  std::set<std::string> members{};
  bool removed = false;
};

/// What a request comes with: a person's stamp, or the fingerprint of one of their tokens.
struct Credential {
  std::string user{};
  std::string proof{};
};

/// Between the gateway and the controller: "USER PROOF". A request without it is the owner's.
inline constexpr const char* credential_header = "muster-credential";

/// An API token is this and 48 hexadecimal digits.
inline constexpr std::string_view token_prefix = "muster_";
/// On a request of the owner's: who is behind it, for the log.
inline constexpr const char* actor_header = "muster-actor";

/// The people of a cluster, and all that they can prove who they are with.
struct Roster {
  std::string version{};
  std::string owner{};
  std::map<std::string, Person> people{};
  std::map<std::string, Project> projects{};

  /// Nobody, if it no longer holds.
  const Person* admit(const Credential& credential, Time now) const;

  const Person* with_identity(const std::string& identity) const;

  /// Throws `not_found`, also for someone who was removed.
  const Person& member(const std::string& user) const;
  Person& member(const std::string& user);

  /// Those that this user is in, by name.
  std::map<std::string, int> projects_of(const std::string& user) const;

  /// Leaves only their name and number, and voids the invitations that they made. Throws for the owner.
  void remove(const std::string& user);
};

MUSTER_DECLARE_JSON(ApiToken)
MUSTER_DECLARE_JSON(Person)
MUSTER_DECLARE_JSON(Project)
MUSTER_DECLARE_JSON(Roster)

/// Someone to be added.
struct Newcomer {
  std::string user{};
  std::string name{};
  std::string email{};
  bool admin = false;
  Strings keys{};
  bool named = true;  ///< `user` was given, and not made from `email`
};

/// An administrative action.
struct Deed {
  std::int64_t id = 0;
  Time time{};
  std::string who{};
  std::string what{};
};
MUSTER_DECLARE_JSON(Deed)

inline constexpr std::size_t people_limit = 5000;  ///< also of projects
inline constexpr int first_member_uid = 10'001;
inline constexpr int first_project_gid = 40'001;

/// Whether an account or a project can be called this, on any node.
bool is_user_name(const std::string& name);

// Each returns what is to be stored, or throws an input Error that says what is wrong.

std::string checked_user_name(const std::string& name);
std::string checked_full_name(const std::string& name);
std::string checked_email(const std::string& email);
/// One line of OpenSSH's, without options.
std::string checked_ssh_key(const std::string& text);
std::string checked_password(const std::string& password);
/// True for an administrator.
bool checked_role(const std::string& role);

bool is_admin_role(const std::string& role);

}  // namespace muster
