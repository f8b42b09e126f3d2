#pragma once

#include <string>
#include <string_view>

#include "base/units.h"
#include "sim/replay.h"

namespace muster::sim {

/// Of a log, both as it is stored and unpacked: about ten million jobs.
inline constexpr std::size_t log_limit = gibibyte;

struct Log {
  std::vector<Arrival> jobs{};
  std::int64_t skipped = 0;
};

/// Reads the Standard Workload Format, plain or gzip: of each record the submit time, the run time and the
/// allocated processors. Skips those whose submit time is unknown, or whose other two are not positive.
/// Throws an input Error, with `name` and the line, if it is no such log.
Log parse_swf(std::string_view bytes, const std::string& name, std::int64_t cpus_per_node,
              std::size_t limit = log_limit);

}  // namespace muster::sim
