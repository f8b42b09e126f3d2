#pragma once

#include <set>

#include "model/cluster.h"
#include "schedulers/gridengine/listing.h"

/// Grid Engine places jobs only on hosts that are up. This works out which others its queue needs. Pure.
namespace muster::gridengine {

/// What to ask Grid Engine for. A job that one node cannot hold gets whole nodes of one group. With `choose`,
/// only the cheapest group is named. `arch` is the head's. Throws an input Error if no group fits.
Demand demand_for(const Needs& needs, const std::vector<Group>& groups, bool choose, const std::string& arch);

class Placement {
 public:
  /// `ready` hosts take jobs, `expected` ones were wanted at the last look, and `unusable` names are left
  /// out.
  Placement(std::vector<Group> groups, const std::set<std::string>& ready,
            const std::set<std::string>& expected, const std::set<std::string>& unusable);

  /// For a job that runs.
  void occupy(const std::string& host, int slots, const Demand& demand);

  /// Takes room for a job, and says where. Nothing if there is none now.
  Strings place(const Demand& demand);

  /// Whether the groups could hold it if they were empty.
  bool could_hold(const Demand& demand) const;

 private:
  struct Host {
    std::string name;
    int slots = 0;
    Bytes memory = 0;
    bool empty = true;
    bool ready = false;
  };
  struct Pool {
    Group group;
    std::vector<Host> hosts{};  ///< those that are ready come first
    std::size_t first_with_room = 0;
    int next_number = 1;
  };
  enum class Reach : std::uint8_t { ready, known, all };

  static int room_on(const Host& host, const Demand& demand);
  static void take(Host& host, int slots, const Demand& demand);
  Strings place_in(Pool& pool, const Demand& demand, Reach reach);

  std::vector<Pool> pools_;  ///< the cheapest first
  std::set<std::string> taken_;
  std::map<std::string, std::pair<std::size_t, std::size_t>> ready_;  ///< where each is in `pools_`
};

}  // namespace muster::gridengine
