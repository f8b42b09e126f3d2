#pragma once

#include <map>

#include "model/job.h"

/// Reads what Grid Engine writes. Pure.
namespace muster::gridengine {

/// What a job asks of hosts.
struct Demand {
  Strings groups{};  ///< any of them; empty for all
  int slots = 1;
  bool spreads = false;  ///< over several hosts
  Bytes memory = 0;      ///< for each slot
  bool exclusive = false;
  std::string unknown{};  ///< a request that muster cannot tell hosts for
};

/// A job, a task of an array that has started, or those of its tasks that wait alike.
struct Entry {
  std::int64_t number = 0;
  std::vector<int> tasks{};  ///< 0 for a job that is no array
  std::string name{};
  std::string owner{};
  std::string state{};  ///< letters, as in "hRq"
  Time time{};          ///< of its start, or else of its submission
  Demand demand{};
  Strings predecessors{};
  std::map<std::string, int> hosts{};  ///< with its slots on each

  bool has(std::string_view letters) const { return state.find_first_of(letters) != std::string::npos; }
};

struct Listing {
  std::map<std::string, std::string> hosts;  ///< with the letters of its state
  std::vector<Entry> entries;                ///< those that have hosts come first
};

/// Of `qstat -f -r -xml` in UTC. Throws `unavailable` if it is not that.
Listing parse_listing(std::string_view xml);

/// By each job's key, the host that runs its script. Of `qstat -xml`.
std::map<std::string, std::string> parse_first_hosts(std::string_view xml);

/// A job's -a and -tc.
struct Restraint {
  Time begin{};
  int throttle = 0;
};

/// By each job's number. Of `qstat -j -xml`.
std::map<std::int64_t, Restraint> parse_restraints(std::string_view xml);

/// A line of the accounting file: the end of one attempt.
struct Record {
  std::int64_t number = 0;
  int task = 0;
  std::string host{};  ///< empty if it never started
  std::string owner{};
  std::string name{};
  std::string rest{};  ///< of an array: the tasks that were cancelled before they started
  Time submitted{};
  Time started{};
  Time finished{};
  int failure = 0;
  int status = 0;
  int slots = 0;

  bool was_requeued() const { return failure == 25; }
};

/// Takes the whole lines off the front of `text`.
std::vector<Record> take_records(std::string_view& text);

/// A line for a job that was cancelled while it waited, of which Grid Engine keeps no record.
std::string cancellation_line(const Record& record);

}  // namespace muster::gridengine
