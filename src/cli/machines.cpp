#include "cli/machines.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/cluster_source.h"
#include "cli/terminal.h"
#include "model/cluster_file.h"
#include "model/fit.h"

namespace muster::cli {
namespace {

constexpr std::size_t choices_shown = 5;

Catalog catalog_for(const Context& context, const ClusterSpec& wish) {
  const auto cloud = wish.on_cloud() ? wish.provider : "aws";
  const auto file = context.arguments.value("catalog").value_or(wish.catalog);
  if (!file.empty()) return parse_catalog(read_input(file, catalog_limit), file, cloud, wish.region);
  return context.sites(wish.provider).offerings(wish.region);
}

/// Whether a group of the file answers to all of these.
bool has_features(const Group& group, const Strings& features) {
  return std::ranges::all_of(features, [&](const std::string& feature) {
    return feature == group.name || feature == group.type || feature.starts_with("arch=") ||
           std::ranges::count(group.features, feature) > 0;
  });
}

/// The file's own groups as a cloud would make them, or else every type.
std::vector<Group> candidates(const ClusterSpec& spec, const Catalog& catalog, const Needs& needs) {
  const auto own_arch = needs.arch.empty() ? os::own_architecture() : needs.arch;
  std::vector<Group> all;
  for (const auto& model : spec.groups) {
    std::vector<Group> some;
    for (const auto& type : catalog.types) {
      const bool named = type.name == model.type || std::ranges::count(needs.features, type.name) > 0;
      const bool large_enough = spec.automatic || (model.type.empty() && type.cpus >= model.cpus &&
                                                   type.memory >= model.memory && type.gpus == 0);
      if (named ? needs.arch.empty() || type.arch == needs.arch
                : large_enough && type.arch == own_arch && suits_any_job(type))
        some.push_back(group_of_type(type, model));
    }
    if (spec.automatic) all = std::move(some);
    if (spec.automatic || some.empty()) continue;
    auto& group =
        all.emplace_back(std::ranges::min(some, {}, [](const Group& each) { return each.rates.usual; }));
    group.name = model.name;
    if (!spec.on_cloud()) group.hardware = {};
    if (!spec.on_cloud() && model.type.empty())
      std::tie(group.cpus, group.memory) = std::tie(model.cpus, model.memory);
  }
  // One that no machine has belongs to another site, and is set aside.
  auto features = needs.features;
  std::erase_if(features, [&](const auto& feature) {
    return std::ranges::none_of(all, [&](const Group& group) { return has_features(group, {feature}); });
  });
  std::erase_if(all, [&](const Group& group) { return !has_features(group, features); });
  return all;
}

}  // namespace

ClusterSpec with_types(const Context& context, ClusterSpec wish) {
  if (!wish.automatic) return wish;
  const auto catalog = catalog_for(context, wish);
  wish.groups = ladder(catalog.types, wish.groups.at(0), os::own_architecture());
  if (wish.groups.empty() || wish.groups[0].arch != os::own_architecture())
    throw input_error(fmt::format("{} has no general type for {}", catalog.basis, os::own_architecture()),
                      "Name a type under 'groups:'.");
  return wish;
}

Json machines_for(const Context& context, const Needs& needs, std::optional<Duration> time_limit,
                  int array_tasks) {
  const auto file = described_cluster(context);
  auto spec = file.value_or(
      default_spec("default", checked_provider(context.arguments.value("provider").value_or("local"))));
  if (spec.provider.empty()) spec.provider = "local";
  if (!file) spec.groups[0].max = node_limit;
  const auto catalog = catalog_for(context, spec);
  const auto groups = candidates(spec, catalog, needs);
  std::vector<Offer> offers;
  std::ranges::transform(groups, std::back_inserter(offers), offer_of);

  auto choices = Json::array();
  for (const auto& fit : best_fits(needs, offers, choices_shown)) {
    const auto& group = groups[fit.offer];
    const auto whole =
        time_limit ? Json(in_dollars(over(fit.hourly, billed_time(*time_limit, spec.billing))) * array_tasks)
                   : Json();
    choices.push_back({{"type", group.type},
                       {"group", spec.automatic ? Json() : Json(group.name)},
                       {"nodes", fit.nodes},
                       {"cpus", group.cpus},
                       {"memory_bytes", group.memory},
                       {"gpus", group.hardware.gpus},
                       {"gpu", group.hardware.gpu},
                       {"arch", group.arch},
                       {"spot", group.rates.usual != group.rates.at_most()},
                       {"tasks_a_node", fit.tasks_a_node},
                       {"usd_per_hour", in_dollars(fit.hourly)},
                       {"usd_at_time_limit", whole}});
  }
  return {{"best", choices}, {"prices", catalog.basis}, {"array", array_tasks > 1}};
}

void print_machines(const Json& machines) {
  const auto basis = machines.value("prices", "");
  if (machines.at("best").empty())
    return fmt::print("\nNo machine fits it, among the file's groups or else in {}.\n", basis);
  const auto dollars = [](const Json& amount) {
    return amount.is_null() ? "" : format_money(from_dollars(amount));
  };
  const bool array = machines.at("array");
  std::vector<Strings> rows{{"MACHINES", "EACH", array ? "A TASK AN HOUR" : "AN HOUR",
                             array ? "ALL TASKS AT THE LIMIT" : "AT THE TIME LIMIT"}};
  for (const auto& choice : machines.at("best")) {
    const Group shape{.cpus = choice.at("cpus"),
                      .memory = choice.at("memory_bytes"),
                      .hardware = {.gpus = choice.at("gpus"), .gpu = choice.at("gpu")}};
    rows.push_back({fmt::format("{} {}{}{}", dump(choice.at("nodes")), choice.at("spot") ? "spot " : "",
                                choice.value("type", ""),
                                choice.at("group").is_null() ? "" : " in " + choice.value("group", "")),
                    shape_of(shape), dollars(choice.at("usd_per_hour")),
                    dollars(choice.at("usd_at_time_limit"))});
  }
  fmt::print("\n");
  print_table(rows);
  fmt::print("Prices: {}.\n", printable(basis));
}

}  // namespace muster::cli
