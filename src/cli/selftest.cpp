#include <fmt/format.h>

#include "cli/cluster_source.h"
#include "cli/commands.h"
#include "cli/converge.h"
#include "cli/stopping.h"
#include "cli/terminal.h"
#include "embedded/cli.h"
#include "model/cluster_file.h"

namespace muster::cli {
namespace {

/// The user's own file gives the region, network, roles and tags that their account needs.
ClusterSpec small_cluster(const Context& context) {
  const auto provider = context.arguments.value("provider");
  const auto described = context.arguments.has("file") ? wanted_spec(context) : std::nullopt;
  auto spec = described.value_or(default_spec("", provider ? checked_provider(*provider) : "local"));
  spec.name = "selftest-" + os::random_hex(3);
  spec.idle = 1s;
  spec.dns.clear();
  spec.storage.size = 8 * gibibyte;
  spec.automatic = false;
  spec.groups.resize(1);
  spec.groups[0].scheduler = Group{}.scheduler;
  std::erase_if(spec.file_systems, [](const FileSystem& each) { return each.is_own(); });
  spec.groups[0].min = 0;
  spec.groups[0].max = 2;
  return spec;
}

class Steps {
 public:
  explicit Steps(const Context& context) : json_(context.arguments.has("json")) {}

  /// Unless an earlier one has failed.
  void next(const std::string& name, const std::function<void()>& step) {
    if (passed() && !interrupted()) always(name, step);
  }

  void always(const std::string& name, const std::function<void()>& step) {
    const Stopwatch took;
    Json problem;
    try {
      step();
    } catch (const std::exception& error) {
      problem = error.what();
      passed_ = false;
    }
    results.push_back({{"step", name}, {"seconds", took.elapsed()}, {"problem", problem}});
    fmt::print(json_ ? stderr : stdout, "{:<7} {:<28} {:>7}  {}\n", problem.is_null() ? "ok" : "FAILED", name,
               format_duration(took.elapsed()), problem.is_null() ? "" : problem.get<std::string>());
    std::fflush(stdout);
  }

  bool passed() const { return passed_; }
  Json results = Json::array();

 private:
  bool json_;
  bool passed_ = true;
};

void on_login_node(const Context& context, const Site& site, std::string_view script) {
  const auto result = os::run(context.ssh(site).command("bash -s"), script, 30min);
  if (result.status == 0) return;
  Strings causes{printable(trim(result.err))};
  for (const auto& problem : status_of(context, site).value("problems", Json::array()))
    causes.push_back(problem.at("message"));
  throw Error(fmt::format("{}", fmt::join(causes, "; ")));
}

}  // namespace

int selftest(Context& context) {
  const auto plan = make_plan(context, small_cluster(context));
  approve(context, plan);
  const auto& name = plan.wish.name;
  auto& sites = context.sites(plan.wish.provider);
  const auto lock = context.lock(name);
  fmt::print(
      stderr,
      "Ctrl-C skips to the clean-up. If this command is killed, run `muster down -c {} --delete-data`.\n",
      name);
  catch_one_interrupt();

  Site site;
  Steps steps(context);
  steps.next("up", [&] { site = converge(context, plan, true); });
  steps.next("an MPI job on two new nodes", [&] { on_login_node(context, site, embedded::selftest_sh); });
  steps.next("the idle nodes end", [&] {
    const auto gone = [&] {
      return interrupted() || status_of(context, site).at("groups").at(0).at("nodes") == 0;
    };
    if (!os::eventually(10min, gone)) throw Error("they are still there after 10 minutes");
  });
  steps.next("pause", [&] {
    shut_down(context, site, true);
    sites.stop(site, Progress().shower());
  });
  steps.next("resume, with the files", [&] {
    site = wake(context, sites.find(name).value_or(site), true);
    on_login_node(context, site, "grep -qx 3 selftest.out");
  });
  steps.always("down", [&] {
    if (const auto made = sites.find(name)) sites.destroy(*made, true, Progress().shower());
  });
  Strings leftovers;
  steps.always("nothing is left", [&] {
    sites.discover(name, plan.quote.spec.region);
    const auto left = sites.find(name);
    if (!left) return;
    for (const auto& charge : left->charges) leftovers.push_back(charge.what);
    throw Error(fmt::format("{0} is {1}{2}. Run `muster down -c {0} --delete-data`.", name,
                            name_of(left->state), leftovers.empty() ? "" : ", with " + listed(leftovers)));
  });
  const bool passed = steps.passed() && !interrupted();
  context.report({{"ok", passed}, {"name", name}, {"steps", steps.results}, {"leftovers", leftovers}}, [&] {
    fmt::print("The self-test {}.\n", passed ? "passed" : interrupted() ? "was interrupted" : "failed");
  });
  return passed ? 0 : 1;
}

}  // namespace muster::cli
