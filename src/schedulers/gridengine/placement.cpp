#include "schedulers/gridengine/placement.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "model/fit.h"

namespace muster::gridengine {
namespace {

bool allows(const Demand& demand, const Group& group) {
  return demand.groups.empty() || std::ranges::contains(demand.groups, group.name);
}

std::vector<Group> suitable(const Needs& needs, std::vector<Group> groups, const std::string& own_arch) {
  std::erase_if(groups, [&](const Group& group) {
    return !std::ranges::all_of(needs.features, [&](const std::string& word) {
      return word == group.name || word == group.type || std::ranges::contains(group.features, word);
    });
  });
  const auto foreign = [&](const Group& group) {
    return (group.arch.empty() ? own_arch : group.arch) != (needs.arch.empty() ? own_arch : needs.arch);
  };
  if (!needs.arch.empty() || !std::ranges::all_of(groups, foreign)) std::erase_if(groups, foreign);
  return groups;
}

}  // namespace

Demand demand_for(const Needs& needs, const std::vector<Group>& groups, bool choose,
                  const std::string& arch) {
  const auto candidates = suitable(needs, groups, arch);
  std::vector<Offer> offers;
  offers.reserve(candidates.size());
  for (const auto& group : candidates)
    offers.push_back({group.cpus, group.usable_memory(), group.hardware.gpus, group.max, group.rates.usual});
  const auto fits = best_fits(needs, offers, choose ? 1 : offers.size());
  if (fits.empty()) {
    Strings shapes;
    for (const auto& group : groups)
      shapes.push_back(
          fmt::format("{} has up to {} of {}", group.name, counted(group.max, "node"), shape_of(group)));
    throw input_error(fmt::format("no group can ever fit this job: {}", listed(shapes, 4)),
                      "Ask for less, or add a larger group to the cluster file and run `muster up`.");
  }
  if (const auto& best = candidates[fits[0].offer]; fits[0].nodes > 1)
    return {.groups = {best.name}, .slots = fits[0].nodes * best.cpus, .spreads = true, .exclusive = true};
  const int slots = needs.processes * needs.cpus_a_process;
  // Grid Engine cannot keep jobs from each other's GPUs.
  Demand demand{.slots = slots,
                .memory = std::max(needs.memory_a_cpu, needs.memory_a_node / slots),
                .exclusive = needs.whole_nodes || needs.gpus > 0 || needs.gpus_a_node > 0};
  for (const auto& fit : fits) demand.groups.push_back(candidates[fit.offer].name);
  return demand;
}

Placement::Placement(std::vector<Group> groups, const std::set<std::string>& ready,
                     const std::set<std::string>& expected, const std::set<std::string>& unusable)
    : taken_(unusable) {
  std::ranges::stable_sort(
      groups, {}, [](const Group& group) { return std::tuple(group.rates.usual, group.cpus, group.memory); });
  std::map<std::string, std::size_t> places;
  for (auto& group : groups) {
    places[group.name] = pools_.size();
    pools_.push_back({std::move(group)});
  }
  for (const auto* names : {&ready, &expected}) {
    for (const auto& name : *names) {
      const auto place = places.find(group_of(name));
      if (place == places.end()) continue;
      auto& pool = pools_[place->second];
      if (number_of(name) > pool.group.max || !taken_.insert(name).second) continue;
      if (names == &ready) ready_[name] = {place->second, pool.hosts.size()};
      pool.hosts.push_back({name, pool.group.cpus, pool.group.usable_memory(), true, names == &ready});
    }
  }
}

int Placement::room_on(const Host& host, const Demand& demand) {
  if (demand.exclusive && !host.empty) return 0;
  const auto room = static_cast<int>(
      demand.memory > 0 ? std::min<Bytes>(host.slots, host.memory / demand.memory) : host.slots);
  return demand.spreads || room >= demand.slots ? std::max(room, 0) : 0;
}

void Placement::take(Host& host, int slots, const Demand& demand) {
  host.slots = demand.exclusive ? 0 : host.slots - slots;
  host.memory -= std::min(demand.memory, host.memory / std::max(slots, 1)) * slots;
  host.empty = false;
}

void Placement::occupy(const std::string& host, int slots, const Demand& demand) {
  if (const auto place = ready_.find(host); place != ready_.end())
    take(pools_[place->second.first].hosts[place->second.second], slots, demand);
}

Strings Placement::place_in(Pool& pool, const Demand& demand, Reach reach) {
  auto& hosts = pool.hosts;
  while (pool.first_with_room < hosts.size() && hosts[pool.first_with_room].slots <= 0)
    pool.first_with_room += 1;
  const Host fresh{"", pool.group.cpus, pool.group.usable_memory()};
  if (room_on(fresh, demand) == 0) return {};
  const auto known = hosts.size();
  auto number = pool.next_number;
  std::vector<std::pair<std::size_t, int>> shares;
  int left = demand.slots;
  for (auto at = pool.first_with_room; left > 0; ++at) {
    if (at == hosts.size()) {
      while (number <= pool.group.max && taken_.contains(pool.group.node_name(number))) number += 1;
      if (reach != Reach::all || number > pool.group.max) break;
      hosts.emplace_back(fresh).name = pool.group.node_name(number++);
    }
    if (reach == Reach::ready && !hosts[at].ready) break;
    if (const int share = std::min(room_on(hosts[at], demand), left); share > 0) {
      shares.emplace_back(at, share);
      left -= share;
    }
  }
  if (left > 0) {
    hosts.resize(known);
    return {};
  }
  pool.next_number = number;
  Strings names;
  for (const auto& [at, share] : shares) {
    take(hosts[at], share, demand);
    names.push_back(hosts[at].name);
  }
  return names;
}

Strings Placement::place(const Demand& demand) {
  for (const auto reach : {Reach::ready, Reach::known, Reach::all}) {
    for (auto& pool : pools_) {
      if (!allows(demand, pool.group)) continue;
      if (auto names = place_in(pool, demand, reach); !names.empty()) return names;
    }
  }
  return {};
}

bool Placement::could_hold(const Demand& demand) const {
  return std::ranges::any_of(pools_, [&](const Pool& pool) {
    const std::int64_t room = room_on({"", pool.group.cpus, pool.group.usable_memory()}, demand);
    return allows(demand, pool.group) && room * pool.group.max >= demand.slots;
  });
}

}  // namespace muster::gridengine
