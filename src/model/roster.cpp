#include "model/roster.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/spending_keys.h"

namespace muster {
namespace {

constexpr std::size_t longest_user_name = 32;

/// Accounts and groups that Debian, its cloud images or muster's packages may make.
bool is_the_systems(const std::string& name) {
  return name.starts_with("systemd-") ||
         std::ranges::contains(
             split("adm admin audio backup bin cdrom crontab daemon debian dialout dip disk "
                   "fax floppy games gnats "
                   "input irc kmem kvm list lp mail man messagebus munge mysql netdev news "
                   "nobody nogroup operator "
                   "plugdev polkitd proxy rdma render root sasl sgx shadow slurm src ssh sshd "
                   "staff statd sudo sync sys "
                   "tape tcpdump tty users utmp uucp uuidd video voice www-data",
                   " "),
             name);
}

bool has_the_form(const std::string& name) {
  return !name.empty() && name.size() <= longest_user_name && name[0] >= 'a' && name[0] <= 'z' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") == std::string::npos;
}

}  // namespace

MUSTER_DEFINE_JSON(ApiToken, name, fingerprint, created, expires)
MUSTER_DEFINE_JSON(Person, user, uid, name, email, admin, removed, leaving, added, stamp, password,
                   system_password, keys, tokens, identities, invitation, inviter, invited_until)
MUSTER_DEFINE_JSON(Project, gid, members, removed)
MUSTER_DEFINE_JSON(Roster, version, owner, people, projects)
MUSTER_DEFINE_JSON(Deed, id, time, who, what)

const Person* Roster::admit(const Credential& credential, Time now) const {
  const auto found = people.find(credential.user);
  if (found == people.end() || found->second.removed || credential.proof.empty()) return nullptr;
  const auto& person = found->second;
  const auto fits = [&](const auto& entry) {
    return entry.second.fingerprint == credential.proof && now < entry.second.expires;
  };
  return person.stamp == credential.proof || std::ranges::any_of(person.tokens, fits) ? &person : nullptr;
}

const Person* Roster::with_identity(const std::string& identity) const {
  const auto found = std::ranges::find_if(
      people, [&](const auto& entry) { return entry.second.identities.contains(identity); });
  return found == people.end() ? nullptr : &found->second;
}

const Person& Roster::member(const std::string& user) const {
  const auto found = people.find(user);
  if (found == people.end() || found->second.removed)
    throw not_found(fmt::format("nobody on this cluster is called {}", in_quotes(user)),
                    "`muster user list` shows who is.");
  return found->second;
}

Person& Roster::member(const std::string& user) { return people.at(std::as_const(*this).member(user).user); }

std::map<std::string, int> Roster::projects_of(const std::string& user) const {
  std::map<std::string, int> own;
  for (const auto& [name, project] : projects) {
    if (project.members.contains(user)) own[name] = project.gid;
  }
  return own;
}

void Roster::remove(const std::string& user) {
  auto& person = member(user);
  if (user == owner)
    throw input_error(fmt::format("{} made the cluster, and cannot be removed from it", user));
  person = {.user = user,
            .uid = person.uid,
            .name = person.name,
            .email = person.email,
            .removed = true,
            .leaving = true,
            .added = person.added};
  for (auto& entry : projects) entry.second.members.erase(user);
  for (auto& entry : people) {
    if (entry.second.inviter == user) entry.second.invitation.clear();
  }
}

bool is_user_name(const std::string& name) { return has_the_form(name) && !is_the_systems(name); }

std::string checked_user_name(const std::string& name) {
  if (is_the_systems(name))
    throw input_error(fmt::format("the name {} is the system's", in_quotes(name)), "Choose another.");
  if (!has_the_form(name)) {
    throw input_error(
        fmt::format("{} cannot be a name: it takes up to {} lower-case letters, digits, dots, hyphens "
                    "and underscores, and starts with a letter",
                    in_quotes(name), longest_user_name),
        is_user_name(lower(name)) ? fmt::format("Did you mean '{}'?", lower(name)) : "");
  }
  return name;
}

std::string checked_full_name(const std::string& name) {
  if (name.size() > 200)
    throw input_error(fmt::format("the name {} is longer than 200 bytes", in_quotes(name)));
  return std::string(trim(printable(name)));
}

std::string checked_email(const std::string& email) {
  if (!trim(email).empty() && !is_mail_address(trim(email)))
    throw input_error(fmt::format("{} is not an email address", in_quotes(email)));
  return std::string(trim(email));
}

std::string checked_ssh_key(const std::string& text) {
  if (text.contains("PRIVATE KEY") || text.starts_with("PuTTY-User-Key"))
    throw input_error("that is a private key, which must stay with its owner",
                      "Give the file that ends in .pub.");
  auto line = trim(text);
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  const auto plain = printable(line);
  auto words = split(plain, " ");
  std::erase(words, "");
  const auto types = split(
      "ssh-ed25519 ssh-rsa ecdsa-sha2-nistp256 ecdsa-sha2-nistp384 ecdsa-sha2-nistp521 "
      "sk-ssh-ed25519@openssh.com sk-ecdsa-sha2-nistp256@openssh.com",
      " ");
  const auto is_base64 = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '/' || c == '=';
  };
  if (words.size() < 2 || line.size() > 4096 || line.contains('\n') ||
      !std::ranges::contains(types, words[0]) || !words[1].starts_with("AAAA") || words[1].size() < 68 ||
      words[1].size() % 4 != 0 || !std::ranges::all_of(words[1], is_base64)) {
    throw input_error("that is not one whole ssh public key",
                      "It is one line that starts like 'ssh-ed25519 AAAA', as in ~/.ssh/id_ed25519.pub.");
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string checked_password(const std::string& password) {
  const auto letters = std::ranges::count_if(password, [](unsigned char c) { return (c & 0xc0) != 0x80; });
  if (letters < 10 || password.size() > 500 || printable(password) != password)
    throw input_error("a password has at least 10 characters and at most 500 bytes, on one line",
                      "A few words make a good one.");
  return password;
}

bool checked_role(const std::string& role) {
  if (is_admin_role(role)) return true;
  if (role.empty() || lower(role) == "member") return false;
  throw input_error(fmt::format("{} is not a role", in_quotes(role)), "Write 'member' or 'admin'.");
}

bool is_admin_role(const std::string& role) {
  return lower(role) == "admin" || lower(role) == "administrator";
}

}  // namespace muster
