#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace muster::sim {

/// Drives the real reconcilers and store through a seeded storm of faults, then heals the world and demands
/// convergence. Throws std::logic_error on the first broken promise. Returns how often each thing happened.
std::map<std::string, int> simulate(std::uint64_t seed);

/// The same with a budget and no end of jobs. Demands that the cloud's own bill stays within it. Returns
/// tenths of a cent.
std::map<std::string, int> simulate_budget(std::uint64_t seed);

}  // namespace muster::sim
