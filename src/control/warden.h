#pragma once

#include "control/cluster.h"
#include "policy/budget.h"

namespace muster::control {

/// Holds a cluster to its budget, its users to their limits, and a forgotten cluster to its pause, and warns
/// of each in good time. It never waits for the scheduler to decide. For one thread at a time.
class Warden {
 public:
  struct Sight {
    Time jobs_seen{};  ///< the stored jobs are right until then
    Time last_login{};
    bool short_of_money = false;  ///< as in policy::Decision
    bool enter_now = false;       ///< somebody is waiting for the ledger
  };

  struct Outcome {
    Duration next{};
    Duration lease{};                             ///< how long a node may go on without the controller
    bool stopping = false;                        ///< the setting "stopping" says why
    bool pause = false;                           ///< the jobs have had their time
    std::map<std::string, std::string> barred{};  ///< for Scheduler::bar
  };

  explicit Warden(Cluster& cluster) : cluster_(cluster), began_(cluster.now()) {}

  Outcome pass(const Sight& sight);

 private:
  void keep_books(const Sight& sight, bool working);
  void begin_to_stop(const ClusterSpec& spec, const std::string& reason, bool working);
  bool may_pause(const ClusterSpec& spec, const std::vector<Node>& nodes);
  std::string reason_to_stop(const ClusterSpec& spec, const policy::Funds& present, bool unaffordable);
  std::map<std::string, std::string> check_users(const ClusterSpec& spec);
  void warn_of_budget(const ClusterSpec& spec, const policy::Funds& present);
  void warn_of_disks();
  /// Adds the event unless the last one under `topic` had the same `level`. An empty level only forgets that.
  void warn_once(const std::string& topic, const std::string& level, const std::string& kind,
                 const std::string& message);

  Cluster& cluster_;
  Time began_;
  bool has_worked_ = false;
  Time entered_at_;
  Time active_at_ = began_;
};

/// Why this user's jobs are held; empty if they are not.
std::string why_barred(Store& store, const std::string& user);

}  // namespace muster::control
