#pragma once

#include <set>

#include "ports/scheduler.h"
#include "schedulers/gridengine/listing.h"
#include "schedulers/gridengine/master.h"
#include "schedulers/gridengine/ticket.h"

namespace muster::gridengine {

std::optional<Ticket> read_ticket(const std::string& owner, std::int64_t number);

/// Makes endings of Grid Engine's accounting file, which names only a job's first host, and lacks the jobs
/// that never started. Both come from comparing one look at the queue with the next.
class History {
 public:
  explicit History(const Master& master) : master_(master) {}

  /// Also gives the jobs their counts of restarts. `listing` must be from before this call.
  void note(const Listing& listing, std::vector<JobReport>& queue,
            const std::map<std::int64_t, Ticket>& tickets);

  /// Its next ending is due to its node.
  void blame_node(const std::string& key) { lost_.insert(key); }

  Scheduler::Endings endings(const std::string& cursor);
  std::vector<Event> take_mail() { return std::exchange(mail_, {}); }

 private:
  JobReport ending_of(const Record& record, const Ticket& ticket) const;
  void record_cancellations(const Listing& listing, const std::set<std::string>& ended);
  void send_mail(const JobReport& job, const Ticket& ticket, const std::string& what);

  const Master& master_;
  std::int64_t read_ = 0;  ///< of the accounting file, by `note`
  Listing last_;
  std::set<std::string> listed_;
  std::set<std::string> just_ended_;
  std::map<std::string, JobReport> attempts_;  ///< the latest of each job that has had nodes
  std::map<std::string, int> restarts_;
  std::set<std::string> lost_;
  std::vector<std::pair<std::int64_t, std::string>> reported_;  ///< keys, with the cursor that follows them
  std::vector<Event> mail_;
  bool has_looked_ = false;
};

}  // namespace muster::gridengine
