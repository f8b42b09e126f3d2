#pragma once

#include "model/site.h"
#include "os/process.h"

namespace muster::gridengine {

/// sge_qmaster and its commands, all of which run as the cluster's one user.
class Master {
 public:
  explicit Master(Site site) : site_(std::move(site)) {}

  static bool is_running();
  /// New jobs are numbered after `last_job`.
  void start(std::int64_t last_job) const;
  static void stop();

  /// A machine that has ended seldom says so. sge_qmaster would keep its connection for a quarter of an hour,
  /// turn away the next host at that address meanwhile, and has no command to close it.
  static void hang_up_on(const std::string& address);

  /// One of Grid Engine's commands, or of the system's.
  os::Result run(const Strings& argv, std::string_view input = {}) const;
  /// As run, but a failure throws `unavailable`.
  std::string output_of(const Strings& argv, std::string_view input = {}) const;
  /// Calls of configure.sh's functions.
  void configure(const std::string& calls) const;

  /// For templates.
  std::map<std::string, std::string> values() const;
  const std::string& owner() const { return site_.owner; }

 private:
  Site site_;
};

/// Empty if it has none.
std::string address_of(const std::string& host);

/// From `offset` on. The user can put anything in the place of such a file, so nothing is waited for, and
/// nothing is read that is not theirs.
std::string read_users_file(const os::Path& path, std::int64_t offset, std::size_t limit);

}  // namespace muster::gridengine
