#pragma once

#include "model/catalog.h"
#include "model/cluster.h"
#include "model/needs.h"

/// Which machines a job should get. `muster inspect` and the scheduler's plug-in both ask here.
namespace muster {

/// A kind of node, as far as choosing goes.
struct Offer {
  int cpus = 0;
  Bytes memory = 0;  ///< that jobs can have
  int gpus = 0;
  int max = 0;
  Money hourly{};
};

struct Fit {
  std::size_t offer = 0;
  int nodes = 0;
  int tasks_a_node = 1;  ///< of an array, side by side
  Money hourly{};        ///< for one task
};

/// The cheapest first, and at most `count`. A job is never split if one node can hold it, nor over more than
/// twice the nodes that it takes at least. It is for the caller to leave out offers of the wrong architecture
/// or features.
std::vector<Fit> best_fits(const Needs& needs, const std::vector<Offer>& offers, std::size_t count);

/// The same among the groups that a wish names, as its provider would make them, or else among all types.
/// `arch` is the head's.
std::vector<std::pair<Group, Fit>> best_machines(const Needs& needs, const ClusterSpec& wish,
                                                 const std::vector<MachineType>& types,
                                                 const std::string& arch, std::size_t count);

/// The groups of a cluster whose file names none: each suitable type for which none as large is cheaper.
/// Those of `arch` come first, the cheapest at the front.
std::vector<Group> ladder(const std::vector<MachineType>& types, const Group& model, const std::string& arch);

}  // namespace muster
