#pragma once

#include <atomic>
#include <mutex>

#include "gateway/gateway.h"
#include "model/roster.h"
#include "os/http.h"

namespace muster::gateway {

/// By name, or by "name.provider" where two providers have one of that name.
using Clusters = std::map<std::string, std::shared_ptr<const Site>>;

/// The clusters that a gateway serves, and its ways to their controllers. It asks nothing unless it is asked,
/// because an open connection to a cloud's head keeps that from pausing itself. Any thread may call it.
class Fleet {
 public:
  explicit Fleet(const Options& options) : options_(options) {}

  /// As this machine's records had them at most a moment ago.
  Clusters clusters();
  /// Makes the next call of that read them again.
  void doubt();
  /// Has the records brought up to date with the clouds, in the background, unless that was begun so
  /// recently.
  void ask_clouds(Duration unless_within);

  bool is_own(const Site& site) const { return options_.own && options_.own->id == site.id; }

  /// To the controller. Throws `unavailable`.
  os::Fd connect(const Site& site);
  Json call(const Site& site, const os::http::Request& request) {
    return os::http::call(connect(site), request);
  }

  /// As it is now or, if the controller cannot be asked, as it was last seen. Empty if it never was.
  std::shared_ptr<const Roster> roster(const Site& site);
  std::shared_ptr<const Roster> last_roster(const Site& site);

 private:
  struct Link {
    std::mutex opening;
    std::optional<std::pair<Stopwatch, Error>> failure;
    std::atomic<std::shared_ptr<const Roster>> roster;
    std::atomic<std::filesystem::file_time_type> roster_saved;
  };

  Link& link_to(const Site& site);

  const Options& options_;
  std::mutex mutex_;
  Clusters clusters_;
  std::optional<Stopwatch> since_listing_, since_asking_;
  bool asking_ = false;
  std::map<std::string, Link> links_;  ///< by the site's id
};

}  // namespace muster::gateway
