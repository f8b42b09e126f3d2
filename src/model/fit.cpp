#include "model/fit.h"

#include <algorithm>
#include <climits>

namespace muster {
namespace {

constexpr std::size_t most_rungs = 200;

std::int64_t parts_of(std::int64_t whole, std::int64_t part) { return (whole + part - 1) / part; }

std::optional<Fit> fit_on(const Needs& needs, const Offer& offer) {
  const std::int64_t cpus =
      needs.memory_a_cpu > 0 ? std::min<Bytes>(offer.cpus, offer.memory / needs.memory_a_cpu) : offer.cpus;
  const auto room = cpus / std::max(needs.cpus_a_process, 1);
  const auto any_gpu = needs.gpus > 0 ? 1 : 0;
  if (room < std::max(needs.processes_a_node, 1) || offer.memory < needs.memory_a_node ||
      offer.gpus < std::max(needs.gpus_a_node, any_gpu))
    return std::nullopt;

  const auto least = needs.nodes.value_or(1);
  const auto for_processes =
      parts_of(needs.processes, needs.processes_a_node > 0 ? needs.processes_a_node : room);
  const auto for_gpus = needs.gpus > 0 ? parts_of(needs.gpus, offer.gpus) : 0;
  const auto nodes = std::max({std::int64_t{least}, for_processes, for_gpus});
  // A node without a process is of no use, whatever GPUs it has.
  const auto useful = std::max(least, needs.processes);
  if (nodes > std::min({offer.max, needs.max_nodes.value_or(INT_MAX), useful})) return std::nullopt;

  std::int64_t tasks = nodes > 1 || needs.whole_nodes
                           ? 1
                           : std::min<std::int64_t>(needs.at_once, room / std::max(needs.processes, 1));
  if (needs.memory_a_node > 0) tasks = std::min(tasks, offer.memory / needs.memory_a_node);
  if (const auto gpus = std::max(needs.gpus, needs.gpus_a_node); gpus > 0)
    tasks = std::min<std::int64_t>(tasks, offer.gpus / gpus);
  tasks = std::max<std::int64_t>(tasks, 1);
  return Fit{0, static_cast<int>(nodes), static_cast<int>(tasks), {offer.hourly.micros * nodes / tasks}};
}

Money usual_price(const MachineType& type, const Group& model) {
  return model.spot && type.spot > Money{} ? type.spot : type.hourly;
}

/// With the software and the limits of `model`.
Group group_of_type(const MachineType& type, const Group& model) {
  auto group = model;
  group.name = type.name.substr(0, 40);
  std::ranges::replace_if(group.name, [](char c) { return c == '.' || c == '_'; }, '-');
  std::tie(group.type, group.arch, group.cpus, group.memory) =
      std::tie(type.name, type.arch, type.cpus, type.memory);
  group.hardware = {.reserved = reserved_memory(type.memory), .gpus = type.gpus, .gpu = type.gpu};
  group.rates = {.usual = usual_price(type, model), .types = {{type.name, type.hourly}}};
  return group;
}

struct Candidate {
  const MachineType* type;
  const Group* model;
};

std::vector<Candidate> candidates(const Needs& needs, const ClusterSpec& wish,
                                  const std::vector<MachineType>& types, const std::string& arch) {
  std::vector<Candidate> all;
  for (const auto& model : wish.groups) {
    const auto first = all.size();
    for (const auto& type : types) {
      const bool named =
          wish.automatic ? std::ranges::contains(needs.features, type.name) : type.name == model.type;
      const bool holds = wish.automatic || (model.type.empty() && type.cpus >= model.cpus &&
                                            type.memory >= model.memory && type.gpus == 0);
      if (named ? !needs.arch.empty() && type.arch != arch
                : !holds || type.arch != arch || !suits_any_job(type))
        continue;
      if (wish.automatic || all.size() == first) all.push_back({&type, &model});
      if (type.hourly < all.back().type->hourly) all.back().type = &type;
    }
  }
  return all;
}

}  // namespace

std::vector<Fit> best_fits(const Needs& needs, const std::vector<Offer>& offers, std::size_t count) {
  std::vector<Fit> fits;
  for (std::size_t i = 0; i < offers.size(); ++i) {
    if (const auto fit = fit_on(needs, offers[i])) fits.emplace_back(*fit).offer = i;
  }
  if (fits.empty()) return fits;
  // GPUs have a quota of their own.
  const auto has_gpus = [&](const Fit& fit) { return offers[fit.offer].gpus > 0; };
  if (!std::ranges::all_of(fits, has_gpus)) std::erase_if(fits, has_gpus);
  const auto fewest = std::ranges::min(fits, {}, &Fit::nodes).nodes;
  std::erase_if(fits, [&](const Fit& fit) { return fit.nodes > (fewest == 1 ? 1 : 2 * fewest); });

  // Sharing may make a somewhat larger node cheaper for an array. A far larger one would be paid for until
  // its slowest task ends.
  const auto whole = [&](const Fit& fit) { return offers[fit.offer].hourly * fit.nodes; };
  const auto twice_the_least = whole(std::ranges::min(fits, {}, whole)) * 2;
  const auto middle = fits.begin() + static_cast<std::ptrdiff_t>(std::min(count, fits.size()));
  std::ranges::partial_sort(fits, middle, {}, [&](const Fit& fit) {
    return std::tuple(whole(fit) > twice_the_least, fit.hourly, whole(fit), fit.nodes, fit.offer);
  });
  fits.erase(middle, fits.end());
  return fits;
}

std::vector<std::pair<Group, Fit>> best_machines(const Needs& needs, const ClusterSpec& wish,
                                                 const std::vector<MachineType>& types,
                                                 const std::string& arch, std::size_t count) {
  auto all = candidates(needs, wish, types, needs.arch.empty() ? arch : needs.arch);
  // A feature that no machine has belongs to another site, and is set aside.
  for (const auto& feature : needs.features) {
    const auto lacks = [&](const Candidate& each) {
      return feature != each.type->name && feature != each.model->name &&
             !std::ranges::contains(each.model->features, feature);
    };
    if (!std::ranges::all_of(all, lacks)) std::erase_if(all, lacks);
  }
  std::vector<Offer> offers;
  offers.reserve(all.size());
  for (const auto& [type, model] : all) {
    auto& offer = offers.emplace_back(Offer{type->cpus, type->memory - reserved_memory(type->memory),
                                            type->gpus, model->max, usual_price(*type, *model)});
    // A local node has exactly what its file says, and no GPU.
    if (!wish.on_cloud() && !wish.automatic) offer = {model->cpus, model->memory, 0, offer.max, offer.hourly};
  }
  std::vector<std::pair<Group, Fit>> best;
  for (const auto& fit : best_fits(needs, offers, count)) {
    const auto& [type, model] = all[fit.offer];
    best.emplace_back(group_of_type(*type, *model), fit);
    if (!wish.automatic) best.back().first.name = model->name;
  }
  return best;
}

std::vector<Group> ladder(const std::vector<MachineType>& types, const Group& model,
                          const std::string& arch) {
  std::vector<Group> all;
  for (const auto& type : types) {
    // An image is for one architecture.
    if (suits_any_job(type) && (model.image.empty() || type.arch == arch))
      all.push_back(group_of_type(type, model));
  }
  std::ranges::sort(all, {}, [&](const Group& group) {
    return std::tuple(group.arch != arch, group.rates.usual, -group.cpus, -group.memory,
                      std::string_view(group.name));
  });
  std::vector<Group> rungs;
  for (auto& group : all) {
    const auto serves_as_well = [&](const Group& cheaper) {
      return cheaper.name == group.name ||
             (cheaper.arch == group.arch && cheaper.cpus >= group.cpus && cheaper.memory >= group.memory &&
              cheaper.hardware.gpus >= group.hardware.gpus &&
              (cheaper.hardware.gpus == 0 || group.hardware.gpus > 0));
    };
    if (rungs.size() < most_rungs && std::ranges::none_of(rungs, serves_as_well))
      rungs.push_back(std::move(group));
  }
  for (auto& rung : rungs) rung.max = std::min(rung.max, node_limit / static_cast<int>(rungs.size()));
  return rungs;
}

}  // namespace muster
