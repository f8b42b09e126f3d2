#pragma once

#include <sys/types.h>

#include <list>
#include <string>
#include <vector>

#include "ports/provider.h"
#include "providers/local/network.h"
#include "providers/local/readings.h"

namespace muster::local {

/// The keeper's machines. Each is one child process, the first of its own namespaces, so ending it ends them
/// all.
class Machines {
 public:
  /// A Linux bridge has 1,023 ports.
  static constexpr std::size_t limit = 1000;

  void start_head(const std::string& payload);

  /// As Provider::launch, with no machines where that would throw.
  std::vector<Machine> launch(const Launch& request);

  std::vector<Machine> list() const;
  void terminate(const Strings& ids) const;
  std::map<std::string, Reading> readings() const;
  static std::string console(const std::string& id);

  /// Notes the machines that have ended. False once the head has.
  bool reap();

  /// Bounds what is remembered of machines that have ended, and the size of all logs.
  void tidy();

 private:
  struct Entry {
    Machine machine;
    HostNumber host;
    Shape shape;
  };

  HostNumber free_host();
  std::size_t room() const;

  pid_t head_ = 0;
  HostNumber last_host_ = head_host;
  std::list<Entry> entries_;  ///< oldest first
};

}  // namespace muster::local
