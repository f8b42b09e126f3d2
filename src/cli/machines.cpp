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

}  // namespace

ClusterSpec with_types(const Context& context, ClusterSpec wish) {
  if (!wish.automatic) return wish;
  const auto catalog = catalog_for(context, wish);
  wish.groups = ladder(catalog.types, wish.groups.at(0), os::own_architecture());
  if (wish.groups.empty() || wish.groups[0].arch != os::own_architecture())
    throw input_error(fmt::format("{} has no general type for {}", catalog.basis, os::own_architecture()),
                      "Name a type under 'groups:'.");

  // A job in the queue has been given its type, whatever that costs today.
  const auto site = context.sites(wish.provider).find(wish.name);
  if (!site || !site->spec.automatic || site->state == SiteState::down) return wish;
  for (const auto& old : site->spec.groups) {
    auto kept = wish.groups[0];
    const bool has_room = std::ssize(wish.groups) + 1 <= node_limit / std::max(kept.max, 1);
    if (wish.group(old.name) != nullptr || old.type.empty() || !has_room ||
        (!kept.image.empty() && old.arch != kept.arch))
      continue;
    std::tie(kept.name, kept.type, kept.arch, kept.cpus, kept.memory, kept.hardware, kept.rates) =
        std::tie(old.name, old.type, old.arch, old.cpus, old.memory, old.hardware, old.rates);
    wish.groups.push_back(std::move(kept));
  }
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

  auto choices = Json::array();
  for (const auto& [group, fit] :
       best_machines(needs, spec, catalog.types, os::own_architecture(), choices_shown)) {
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
