#pragma once

#include <optional>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

namespace muster {

/// What a job, or one task of an array, asks of its machines. Nothing, or 0, where it does not say.
struct Needs {
  std::optional<int> nodes{};      ///< at least
  std::optional<int> max_nodes{};  ///< at most
  int processes = 1;               ///< in all
  int processes_a_node = 0;
  int cpus_a_process = 1;
  Bytes memory_a_node = 0;
  Bytes memory_a_cpu = 0;
  int gpus_a_node = 0;
  int gpus = 0;  ///< in all, however they are spread
  bool whole_nodes = false;
  std::string arch{};  ///< "x86_64" or "aarch64"
  Strings features{};  ///< all of them: machine types, groups, or the features of a cluster file
  int at_once = 1;     ///< tasks of its array that may run side by side
  bool operator==(const Needs&) const = default;
};

}  // namespace muster
