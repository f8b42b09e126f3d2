#pragma once

#include "model/roster.h"

namespace muster {

/// The people of a cluster, as its machines know them. For use on the head.
class Accounts {
 public:
  virtual ~Accounts() = default;

  /// When this returns, every machine has these accounts, groups, ssh keys and administrators, and each
  /// member has a home. Safe to repeat. One thread at a time.
  virtual void publish(const Roster& roster) = 0;

  /// Whether the head has an account or a group of this name that is not the roster's.
  virtual bool is_taken(const std::string& name) const = 0;

  /// Whose each folder in /home is. The files may have outlived the roster.
  virtual std::map<std::string, int> homes() const = 0;

  /// Throws a conflict if anything but that project's is in its place.
  virtual void make_project_folder(const std::string& name, int gid) = 0;

  /// Ends the processes of all who were published as leaving, on the head and on these nodes. False if a node
  /// did not answer.
  virtual bool evict(const Strings& nodes) = 0;

  /// A command that gives whoever runs it on the head a shell on that node.
  virtual Strings shell_on(const std::string& node) const = 0;
};

}  // namespace muster
