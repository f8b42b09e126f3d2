#pragma once

#include <sys/types.h>

#include <map>

#include "model/node.h"

namespace muster::local {

/// A machine, as the keeper's /proc shows it.
struct Shape {
  pid_t first = 0;  ///< its first process
  int cpus = 0;
  Bytes memory = 0;
};

/// What each has used, as the sum over its processes.
std::map<std::string, Reading> read_machines(const std::map<std::string, Shape>& machines);

}  // namespace muster::local
