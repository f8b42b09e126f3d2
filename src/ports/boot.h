#pragma once

#include <string>
#include <vector>

#include "model/node.h"
#include "model/site.h"

namespace muster {

/// What turns a bare machine into a member of the cluster: its scripts, its neighbours' names, and ssh.
class Boot {
 public:
  virtual ~Boot() = default;

  /// The same for every machine, and free of secrets: it asks the controller for node_script.
  virtual std::string payload() const = 0;

  /// What a verified machine runs. It holds secrets.
  virtual std::string node_script(const Node& node, const Group& group,
                                  const std::string& join_script) const = 0;

  /// Adds to the log of a machine whose provider does not keep what it prints.
  virtual void keep_log(const std::string& machine, std::string_view text) = 0;
  /// The end of that log.
  virtual std::string log(const std::string& machine) const = 0;
  /// Makes these nodes' names resolve on every machine.
  virtual void publish(const std::vector<Node>& nodes) = 0;

  /// Tells every machine what to mount, and the storage servers what to serve. Quick if nothing has changed.
  virtual void publish_storage(const ClusterSpec& /*spec*/, const std::vector<Node>& /*nodes*/) {}

  struct Mounting {
    bool done = true;
    std::string problem{};
  };

  /// How far the head itself has got with that.
  virtual Mounting mounting() const { return {}; }

  struct Disk {
    std::string name{};
    Bytes size = 0;
    Bytes free = 0;
  };

  /// The head's, among them that of /home and /shared.
  virtual std::vector<Disk> disks() const { return {}; }

  /// Whether somebody's ssh connection ends at the head, or passes through it.
  virtual bool has_visitors() const { return false; }

  /// The public half of ssh's on such a machine.
  virtual std::string host_key(Role /*where*/) const { return {}; }

  /// The head's, where the provider does not have it.
  virtual std::optional<Reading> own_reading() const { return std::nullopt; }
};

}  // namespace muster
