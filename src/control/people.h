#pragma once

#include <atomic>

#include "control/cluster.h"
#include "control/loop.h"
#include "ports/accounts.h"

namespace muster::control {

/// Keeps the roster, and the machines' accounts in step with it. Any thread may call it.
class People {
 public:
  /// Returns once the accounts are published. `catch_up_jobs` is as the Controller's, and is not called
  /// before `resume_evictions`.
  People(Cluster& cluster, Accounts& accounts, const Site& site, std::function<void()> catch_up_jobs);

  void resume_evictions() {
    evictions_.emplace([this] { return evict(); }, 0);
  }

  std::shared_ptr<const Roster> roster() const { return roster_; }

  /// All of `edit` or none of it. It returns what was done, for the log, or nothing if there was nothing to
  /// do.
  void change(const std::string& who, const std::function<std::string(Roster&)>& edit);

  /// Their user names.
  struct Outcome {
    Strings added;
    Strings existing;  ///< and left as they are
    Strings removed;   ///< and left out
  };

  /// Someone who was removed comes back, to their files, only with `restore`.
  Outcome add(const std::string& who, const std::vector<Newcomer>& newcomers, bool restore);

  /// They can no longer get in when this returns. It waits a little for all that they run to end.
  void remove(const std::string& who, const std::string& user);

  /// Makes it, or gives it these members. One that was removed comes back, with its files, only with
  /// `restore`.
  void set_project(const std::string& who, const std::string& name, const Strings& members, bool restore);

  /// Throws an input Error if this cluster's people could pass for one another with `spec`.
  void demand_safe(const ClusterSpec& spec) const;

  Strings shell_on(const std::string& node) const { return accounts_.shell_on(node); }

 private:
  void demand_many_ids() const;
  Duration evict();

  Cluster& cluster_;
  Accounts& accounts_;
  bool single_account_;
  std::function<void()> catch_up_jobs_;
  std::mutex changing_;
  std::atomic<std::shared_ptr<const Roster>> roster_;
  std::atomic<bool> unpublished_ = false;
  std::optional<Loop> evictions_;
};

/// Those who have not been removed.
std::int64_t count_people(Store& store);

}  // namespace muster::control
