#include <fmt/format.h>

#include "cli/cluster_source.h"
#include "cli/commands.h"
#include "cli/converge.h"
#include "cli/copying.h"
#include "cli/plan.h"
#include "cli/stopping.h"
#include "cli/terminal.h"

namespace muster::cli {
namespace {

Bytes capacity_of(const ClusterSpec& spec) {
  auto bytes = spec.storage.size;
  for (const auto& files : spec.file_systems) bytes += files.is_own() ? files.size : 0;
  return bytes;
}

std::string export_price(const Quote& quote) {
  const auto most = capacity_of(quote.spec);
  return fmt::format("Each G that leaves {} costs {}{}.", quote.spec.provider, format_money(quote.leaving),
                     quote.spec.storage.managed
                         ? ""
                         : fmt::format(", so at most {} for {}",
                                       format_money(quote.leaving * (most / gibibyte)), format_bytes(most)));
}

Plan plan_visit(const Context& context, const Site& site) {
  auto wish = context.arguments.has("file") ? described_cluster(context) : site.wish;
  if (!wish && site.state != SiteState::down)
    throw input_error("this machine does not know that cluster's file", "Name it with -f.");
  if (wish && wish->name != site.spec.name)
    throw input_error(fmt::format("that file describes {}, and not {}", wish->name, site.spec.name));
  auto wanted = wish.value_or(site.spec);
  wanted.provider = site.spec.provider;
  // Nothing is made or grown: a plan keeps each size that is more than it is asked for.
  auto least = wanted;
  least.storage.size = 8 * gibibyte;
  std::erase_if(least.file_systems, [&](const FileSystem& each) {
    return each.is_own() && site.spec.file_system(each.kind) == nullptr;
  });
  for (auto& files : least.file_systems) files.size = files.is_own() ? gibibyte : files.size;
  auto plan = make_plan(context, least);
  if (!wanted.on_cloud()) plan.quote.spec.storage = wanted.storage;
  plan.wish = wanted;
  plan.quote.spec.only_data = true;
  return plan;
}

/// Starts a cluster that is not running for as long as `work` takes, and leaves it as it was.
void with_files_of(const Context& context, const Site& site, const Plan& plan,
                   const std::function<void()>& work) {
  const auto put_back = [&] {
    const auto now = context.sites(site).find(site.spec.name);
    if (!now) return;
    Progress progress;
    progress.show("Stopping the machines");
    if (now->may_run_jobs()) shut_down(context, *now, true);
    site.state == SiteState::down ? context.sites(site).destroy(*now, false, progress.shower())
                                  : context.sites(site).stop(*now, progress.shower());
  };
  try {
    converge(context, plan, true);
    work();
  } catch (const std::exception&) {
    put_back();
    throw;
  }
  put_back();
}

}  // namespace

int data_list(Context& context) {
  const auto name = context.named_cluster();
  if (!name) context.discover("");
  auto all = Json::array();
  std::vector<Strings> rows{{"CLUSTER", "STATE", "FOLDERS", "A MONTH", "KEPT IN"}};
  for (const auto& site : name ? std::vector{context.site()} : context.all_sites()) {
    if (site.data.empty()) continue;
    // A running cluster's charges include its machines.
    const auto hourly = site.may_run_jobs() ? site.spec.overheads.stored : total(site.charges);
    all.push_back({{"cluster", site.spec.name},
                   {"provider", site.spec.provider},
                   {"state", site.state},
                   {"folders", own_folders(site.spec)},
                   {"data", site.data},
                   {"usd_per_hour", in_dollars(hourly)}});
    rows.push_back({site.spec.name, name_of(site.state), listed(own_folders(site.spec)),
                    format_money(hourly * hours_a_month), site.data});
  }
  context.report(all, [&] { all.empty() ? fmt::print("No data is kept.\n") : print_table(rows); });
  return 0;
}

int data_export(Context& context) {
  const auto lock = context.lock(context.site().spec.name);
  const auto site = context.site();
  if (site.may_run_jobs() && !site.spec.only_data) {
    throw input_error(fmt::format("cluster {} is running", site.spec.name),
                      "`muster cp` copies your own files. For everyone's, run `muster pause` first.");
  }
  const auto plan = plan_visit(context, site);
  const auto& operands = context.arguments.operands;
  const auto target = std::filesystem::absolute(operands.at(0));
  const auto paths =
      operands.size() > 1 ? Strings(operands.begin() + 1, operands.end()) : own_folders(plan.quote.spec);
  Strings arguments{"--relative"};
  // For everyone's files. Their permissions come along, so that what was private stays so.
  if (!site.single_account) arguments.emplace_back("--rsync-path=sudo rsync");
  arguments.emplace_back("--perms");
  arguments.emplace_back("--chmod=ug-s");
  for (const auto& path : paths) {
    if (!path.starts_with('/'))
      throw input_error(fmt::format("{} does not start with a slash", in_quotes(path)),
                        "Write it like /home/ada/results.");
    arguments.push_back("cluster:" + path);
  }
  arguments.push_back(target / "");

  if (site.spec.on_cloud()) {
    fmt::print(stderr, "It is started without jobs, whatever its budget, for at most {} an hour. {}\n",
               format_money(total(plan.quote.standing)), export_price(plan.quote));
    context.confirm("", fmt::format("Copy {} to {}?", listed(paths), target.string()));
  }
  std::filesystem::create_directories(target);
  with_files_of(context, site, plan, [&] { copy_files(context, arguments); });
  return 0;
}

int data_delete(Context& context) {
  const auto lock = context.lock(context.site().spec.name);
  auto site = context.site();
  const auto& name = site.spec.name;
  if (site.may_run_jobs())
    throw input_error(fmt::format("cluster {} is running, and uses its files", name),
                      "Run `muster pause` or `muster down` first.");
  auto& sites = context.sites(site);
  const auto cost =
      site.charges.empty() ? "" : fmt::format(" All that it keeps now costs {}.", monthly_cost(site.charges));
  auto folders = own_folders(site.spec);
  const auto confirm = [&](const std::string& more) {
    context.confirm(fmt::format("Everything in {} of {} will be deleted for good{}.{}", listed(folders), name,
                                more, cost),
                    "Delete it?");
  };
  if (context.arguments.operands.empty()) {
    confirm(site.state == SiteState::down ? "" : ", and the cluster with it");
    sites.destroy(site, true, Progress().shower());
    forget_cluster(context, site);
  } else {
    const auto& wanted = context.arguments.operands[0];
    const auto found = std::ranges::find_if(site.spec.file_systems, [&](const FileSystem& each) {
      return each.is_own() && (each.name == wanted || each.path == wanted);
    });
    if (found == site.spec.file_systems.end()) {
      throw not_found(fmt::format("cluster {} has made no file system {}", name, in_quotes(wanted)),
                      "/home and /shared go only together with the rest: leave out the name.");
    }
    folders = {found->path};
    confirm("");
    sites.delete_files(site, auto(*found), Progress().shower());
  }
  context.report({{"cluster", name}, {"deleted", folders}},
                 [&] { fmt::print("Deleted {} of {}.\n", listed(folders), name); });
  return 0;
}

}  // namespace muster::cli
