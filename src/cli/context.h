#pragma once

#include <functional>
#include <memory>

#include "base/json.h"
#include "cli/command.h"
#include "os/http.h"
#include "os/ssh.h"
#include "ports/sites.h"

namespace muster::cli {

/// The real back ends, which only main.cpp names.
struct Backends {
  os::Path home;  ///< $MUSTER_HOME
  std::map<std::string, std::unique_ptr<Sites>> sites;
};

/// What every command works with: its arguments, the clusters, and the one that it is about.
class Context {
 public:
  Context(Arguments given, Backends& real) : arguments(std::move(given)), backends(real) {}

  Arguments arguments;
  Backends& backends;

  /// Throws an input Error if this muster has no such provider.
  Sites& sites(const std::string& provider) const;
  Sites& sites(const Site& site) const { return sites(site.spec.provider); }

  /// The one that --provider names, or else all.
  std::map<std::string, Sites*> providers() const;
  /// Those that this machine knows of, as they were last seen.
  std::vector<Site> all_sites() const;
  /// One of those, as it is now. Throws if several providers have one of that name, and nothing says which is
  /// meant.
  std::optional<Site> find(const std::string& name) const;
  /// Asks the clouds that the user has an account with for clusters made elsewhere: of one name, or all. One
  /// that cannot be asked is a warning, unless --provider names it or `must_know`. Returns other people's.
  std::vector<Site> discover(const std::string& name, bool must_know = false) const;

  /// From -c or MUSTER_CLUSTER.
  std::optional<std::string> named_cluster() const;

  /// The named cluster, or else the only one, or else the one that ./muster.yaml describes. Nothing if no
  /// cluster fits; throws if several do.
  std::optional<Site> chosen() const;

  /// As chosen, but asks the clouds before it gives up, and then throws.
  Site site() const;
  /// Finishes one that was left starting.
  Site running_site() const;

  /// Held by each command that changes a cluster, so that two at once take turns.
  os::Fd lock(const std::string& name) const;

  /// Calls the controller, waiting for it while it starts or restarts.
  Json call(const Site& site, const os::http::Request& request) const;

  /// Lets this machine's key in.
  Login log_in(const Site& site) const;
  os::Path ssh_key() const;
  os::Ssh ssh(const Site& site) const;

  /// Asks unless --yes was given. Throws if the answer is no, or if nobody is there to ask.
  void confirm(const std::string& consequences, const std::string& question) const;

  /// Prints `result` if --json was given, and calls `in_words` otherwise.
  void report(const Json& result, const std::function<void()>& in_words) const;
};

/// With who is acting, if the web app runs this command for them.
os::http::Request signed_by_actor(os::http::Request request);

/// Runs a command line, without the program's name, and returns its exit status.
int run_command_line(const Strings& words, Backends& backends);

/// Prints an error and its remedy, and returns the exit status for it.
int complain(const std::exception& error);

}  // namespace muster::cli
