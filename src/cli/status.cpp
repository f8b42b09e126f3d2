#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/converge.h"
#include "cli/job_words.h"
#include "cli/stopping.h"
#include "cli/terminal.h"

namespace muster::cli {
namespace {

void print_status(const Site& site, const Json& status) {
  const auto state = status.value("state", "");
  fmt::print("Cluster {} ({}) is {}.\n", status.value("name", ""), status.value("provider", ""), state);
  if (state != "running") {
    if (!site.note.empty()) fmt::print("It has paused itself, because {}.\n", site.note);
    if (!site.data.empty()) fmt::print("Its data is in {}\n", site.data);
    if (!site.charges.empty()) fmt::print("It costs {}.\n", monthly_cost(site.charges));
    fmt::print("{}\n", site.state == SiteState::paused ? how_to_resume(site)
                       : site.state == SiteState::down ? "`muster up` brings it back."
                       : site.state == SiteState::incomplete
                           ? "`muster up` finishes it, and `muster down` removes it."
                           : "The first command that needs it finishes setting it up.");
    return;
  }
  std::vector<Strings> groups{{"GROUP", "NODES", "MIN", "MAX", "EACH"}},
      nodes{{"NODE", "STATE", "UP", "WHY"}};
  for (const auto& group : status.at("groups")) {
    if (status.at("automatic") && group.at("nodes") == 0) continue;
    groups.push_back({group.at("name"), dump(group.at("nodes")), dump(group.at("min")), dump(group.at("max")),
                      group.at("shape")});
  }
  for (const auto& node : status.at("nodes")) {
    nodes.push_back(
        {node.at("name"), node.at("state"), time_between(node.at("started"), nullptr), node.at("why")});
  }
  if (status.at("automatic"))
    fmt::print("Each job gets the cheapest of {} types that fits it.\n", status.at("groups").size());
  for (const auto& table : {groups, nodes}) {
    if (table.size() == 1) continue;
    fmt::print("\n");
    print_table(table);
  }
  fmt::print("\nJobs: {}\n", status.at("jobs").empty() ? "none" : counts_in_words(status.at("jobs")));
  if (const auto& budget = status.at("budget"); !budget.at("stopping").is_null()) {
    fmt::print("It is about to pause itself, because {}.\n", budget.value("stopping", ""));
  } else if (!budget.at("usd").is_null()) {
    const auto dollars = [&](const char* key) { return format_money(from_dollars(budget.at(key))); };
    fmt::print("Budget: {} of {} is left, which at {} an hour lasts {}.\n", dollars("left_usd"),
               dollars("usd"), dollars("usd_per_hour"), format_duration(budget.at("lasts_s")));
  }
  for (const auto& problem : status.at("problems")) {
    fmt::print("Problem: {}\n  {}\n", printable(problem.value("message", "")), problem.value("remedy", ""));
  }
}

}  // namespace

int status(Context& context) {
  const auto site = context.site();
  const auto result = status_of(context, site);
  context.report(result, [&] { print_status(site, result); });
  return 0;
}

}  // namespace muster::cli
