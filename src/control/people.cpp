#include "control/people.h"

#include <fmt/format.h>

#include "control/logged.h"

namespace muster::control {
namespace {

constexpr std::string_view trusting = "Grid Engine believes whoever a client claims to be";

/// The number that their files have, or else one that no file has.
int uid_for(const std::string& user, const Roster& roster, const std::map<std::string, int>& homes,
            int& highest) {
  if (roster.people.contains(user)) return roster.people.at(user).uid;
  if (!homes.contains(user)) return ++highest;
  const int uid = homes.at(user);
  if (uid < first_member_uid || uid >= first_project_gid ||
      std::ranges::any_of(roster.people, [&](const auto& entry) { return entry.second.uid == uid; }))
    throw conflict(fmt::format("/home/{} already exists, and is not theirs", user),
                   "Move it away, or choose another name.");
  return uid;
}

int highest_uid(const Roster& roster, const std::map<std::string, int>& homes) {
  int highest = first_member_uid - 1;
  for (const auto& entry : roster.people) highest = std::max(highest, entry.second.uid);
  for (const auto& entry : homes)
    highest = std::max(highest, entry.second < first_project_gid ? entry.second : 0);
  return highest;
}

/// Who they are in the roster already, by their name or by their address. Throws if the name is another's.
const Person* known_as(const Newcomer& newcomer, const Roster& roster,
                       const std::map<std::string, std::string>& by_email) {
  const auto email = lower(newcomer.email);
  if (!newcomer.named && by_email.contains(email)) return &roster.people.at(by_email.at(email));
  const auto found = roster.people.find(newcomer.user);
  if (found == roster.people.end()) return nullptr;
  const auto& person = found->second;
  if (email.empty() || email == lower(person.email) || (newcomer.named && person.email.empty()))
    return &person;
  throw conflict(fmt::format("{} would be the user {}, but that name is {}", newcomer.email, newcomer.user,
                             person.email.empty() ? "taken" : "already " + person.email + "'s"),
                 "Give them another user name.");
}

}  // namespace

std::int64_t count_people(Store& store) {
  const auto stored = store.setting("roster");
  if (stored.empty()) return 1;
  const Roster roster = Json::parse(stored);
  return std::ranges::count_if(roster.people, [](const auto& entry) { return !entry.second.removed; });
}

People::People(Cluster& cluster, Accounts& accounts, const Site& site, std::function<void()> catch_up_jobs)
    : cluster_(cluster),
      accounts_(accounts),
      single_account_(site.single_account),
      catch_up_jobs_(std::move(catch_up_jobs)) {
  const auto stored = cluster.store.setting("roster");
  Roster roster{.version = cluster.new_token(), .owner = site.owner};
  if (stored.empty()) {
    roster.people[site.owner] = {.user = site.owner,
                                 .uid = owner_uid,
                                 .admin = true,
                                 .added = cluster.now(),
                                 .stamp = cluster.new_token()};
  } else {
    roster = Json::parse(stored);
  }
  roster_ = std::make_shared<Roster>(roster);
  if (stored.empty()) cluster.store.transaction([&] { cluster.store.set("roster", dump(roster)); });
  // On a full disk, those who have accounts must still get in to free some.
  unpublished_ = !logged([&] { accounts_.publish(roster); });
}

void People::change(const std::string& who, const std::function<std::string(Roster&)>& edit) {
  const std::scoped_lock one_change(changing_);
  auto next = *roster();
  const auto what = edit(next);
  if (what.empty()) return;
  next.version = cluster_.new_token();
  auto& store = cluster_.store;
  store.transaction([&] {
    store.set("roster", dump(next));
    store.add(Deed{0, cluster_.now(), who, what});
  });
  roster_ = std::make_shared<Roster>(std::move(next));
  try {
    accounts_.publish(*roster());
  } catch (const std::exception& error) {
    unpublished_ = true;
    if (evictions_) evictions_->wake(5s);
    throw Error(fmt::format("the change is saved, but the nodes do not have it yet: {}", error.what()),
                "muster keeps trying.");
  }
}

void People::demand_many_ids() const {
  if (!single_account_) return;
  throw input_error(
      "this cluster has only one user id, so it could not keep two people's files and jobs apart",
      "A cluster that root makes has many: run `sudo muster up`, or `sudo muster web`. So has one on a "
      "cloud.");
}

void People::demand_safe(const ClusterSpec& spec) const {
  const auto present = count_people(cluster_.store);
  if (present == 1 || spec.only_data || cluster_.scheduler.tells_users_apart(spec.groups)) return;
  throw input_error(
      fmt::format("this cluster has {} people, and {}", present, trusting),
      "Use 'scheduler: slurm', whose qsub takes Grid Engine's scripts, or remove the others with "
      "`muster user remove`.");
}

People::Outcome People::add(const std::string& who, const std::vector<Newcomer>& newcomers, bool restore) {
  demand_many_ids();
  if (!cluster_.scheduler.tells_users_apart(cluster_.store.spec().groups)) {
    throw input_error(fmt::format("this cluster cannot have a second person, because {}", trusting),
                      "Give every group 'scheduler: slurm' and run `muster up`. Once Grid Engine's queue is "
                      "empty, `muster pause` and `muster resume` end it.");
  }
  Outcome outcome;
  change(who, [&](Roster& roster) {
    const auto homes = accounts_.homes();
    int highest = highest_uid(roster, homes);
    std::map<std::string, std::string> by_email;
    for (const auto& [user, person] : roster.people) by_email[lower(person.email)] = user;
    Strings described;
    for (const auto& newcomer : newcomers) {
      const auto* known = known_as(newcomer, roster, by_email);
      const auto user = known != nullptr ? known->user : newcomer.user;
      if (known != nullptr && !known->removed) {
        outcome.existing.push_back(user);
        continue;
      }
      if (!restore && (known != nullptr || homes.contains(user))) {
        outcome.removed.push_back(user);
        continue;
      }
      if (roster.projects.contains(user) || accounts_.is_taken(user))
        throw conflict(fmt::format("the name {} is a project's or the system's", user), "Choose another.");
      if (known != nullptr && known->leaving)
        throw conflict(fmt::format("the jobs of {} are still being ended", user), "Try again in a minute.");
      const int uid = uid_for(user, roster, homes, highest);
      roster.people[user] = {.user = user,
                             .uid = uid,
                             .name = newcomer.name,
                             .email = newcomer.email,
                             .admin = newcomer.admin,
                             .added = cluster_.now(),
                             .stamp = cluster_.new_token(),
                             .keys = newcomer.keys};
      outcome.added.push_back(user);
      described.push_back(user + (newcomer.admin ? " (administrator)" : ""));
    }
    if (roster.people.size() > people_limit)
      throw input_error(
          fmt::format("a cluster has at most {} people, with those who were removed", people_limit));
    return described.empty() ? "" : "added " + listed(described, SIZE_MAX);
  });
  return outcome;
}

void People::remove(const std::string& who, const std::string& user) {
  change(who, [&](Roster& roster) { return roster.remove(user), "removed " + user; });
  if (evictions_) evictions_->wake();
  for (const Stopwatch waited; roster()->people.at(user).leaving && waited.elapsed() < 10s;)
    std::this_thread::sleep_for(20ms);
}

void People::set_project(const std::string& who, const std::string& name, const Strings& members,
                         bool restore) {
  demand_many_ids();
  change(who, [&](Roster& roster) {
    if (roster.people.contains(checked_user_name(name)) || accounts_.is_taken(name))
      throw conflict(fmt::format("the name {} is a user's or the system's", name), "Choose another.");
    for (const auto& user : members) roster.member(user);
    const Project fresh{.gid = first_project_gid + static_cast<int>(roster.projects.size())};
    auto& project = roster.projects.try_emplace(name, fresh).first->second;
    if (roster.projects.size() > people_limit)
      throw input_error(fmt::format("a cluster has at most {} projects", people_limit));
    if (project.removed && !restore) {
      throw conflict(
          fmt::format("there was a project {} before, whose files are kept", name),
          "To give these people its files, restore it (with --restore). Otherwise choose another name.");
    }
    accounts_.make_project_folder(name, project.gid);
    project = {project.gid, {members.begin(), members.end()}};
    return fmt::format("gave project {} the members: {}", name, listed(members, SIZE_MAX));
  });
}

/// A job can submit others and a process can start a job, so they have left only once a whole round finds no
/// job.
Duration People::evict() {
  bool settled = true;
  const bool worked = logged([&] {
    if (unpublished_) {
      const std::scoped_lock one_change(changing_);
      accounts_.publish(*roster());
      unpublished_ = false;
    }
    std::set<std::string> leaving;
    for (const auto now = roster(); const auto& [user, person] : now->people) {
      if (person.leaving) leaving.insert(user);
    }
    if (leaving.empty()) return;
    const auto cancel_jobs = [&] {
      catch_up_jobs_();
      std::set<std::string> batches;
      for (const auto& job : cluster_.store.open_jobs()) {
        if (leaving.contains(job.owner)) batches.insert(job.batch);
      }
      for (const auto& batch : batches) cluster_.scheduler.cancel(batch);
      return batches.empty();
    };
    // First, so that they end as cancelled. But a scheduler that is down must not spare the processes.
    logged(cancel_jobs);
    Strings nodes;
    for (const auto& node : cluster_.store.live_nodes()) {
      if (node.state == NodeState::ready || node.state == NodeState::draining) nodes.push_back(node.name);
    }
    settled = accounts_.evict(nodes) && cancel_jobs();
    if (!settled) return;
    change("muster", [&](Roster& roster) {
      for (const auto& user : leaving) roster.people.at(user).leaving = false;
      return fmt::format("ended every job and process of {}", fmt::join(leaving, ", "));
    });
  });
  return worked && settled ? 1h : Duration(1s);
}

}  // namespace muster::control
