#include <fmt/format.h>

#include <thread>

#include "cli/chart.h"
#include "cli/commands.h"
#include "cli/job_client.h"
#include "cli/terminal.h"
#include "embedded/cli.h"

namespace muster::cli {
namespace {

/// One job.
struct Heat {
  const Group* group;
  int nodes;
  int ranks_a_node;
  std::string job{};

  Money hourly() const { return {(group->rates.usual.micros + group->rates.extras.micros) * nodes}; }
};

std::vector<const Group*> groups_to_try(const Context& context, const ClusterSpec& spec) {
  std::vector<const Group*> groups;
  Strings known;
  for (const auto& group : spec.groups) {
    if (group.max > 0) groups.push_back(&group), known.push_back(spec.automatic ? group.type : group.name);
  }
  const auto named = context.arguments.list("groups");
  if (named.empty() && (spec.automatic || groups.empty()))
    throw input_error("there is no group to measure",
                      "Name machine types, as in --groups c6a.xlarge,c7g.xlarge.");
  if (named.empty()) return groups;
  std::vector<const Group*> chosen;
  for (const auto& name : named) {
    const auto found = std::ranges::find(known, name);
    if (found == known.end())
      throw not_found(fmt::format("the cluster has no group {}", in_quotes(name)), suggest(name, known));
    chosen.push_back(groups[found - known.begin()]);
  }
  return chosen;
}

std::vector<Heat> heats_for(const Context& context, const ClusterSpec& spec) {
  std::vector<Heat> heats;
  for (const auto* group : groups_to_try(context, spec)) {
    for (const auto& size : context.arguments.list("nodes", group->max > 1 ? "2" : "1")) {
      const auto nodes =
          static_cast<int>(std::clamp<std::int64_t>(parse_integer(size).value_or(0), 0, INT32_MAX));
      if (nodes < 1 || nodes > group->max)
        throw input_error(fmt::format("--nodes has {}, and group {} has from 1 to {}", in_quotes(size),
                                      group->name, group->max));
      // Local nodes share this machine's cores.
      const int share =
          spec.on_cloud() ? INT32_MAX : static_cast<int>(std::thread::hardware_concurrency()) / nodes;
      heats.push_back({group, nodes, std::clamp(share, 1, group->cpus / group->hardware.threads)});
    }
  }
  return heats;
}

std::string submit_heat(const Context& context, const Site& site, const Heat& heat, Duration limit) {
  const auto threads = std::to_string(heat.group->hardware.threads);
  const auto memory = parse_bytes(context.arguments.value("memory").value_or("256M"));
  auto script = context.arguments.operands.empty()
                    ? JobScript(context, "benchmark",
                                render_script(embedded::benchmark_sh,
                                              {{"rank_bytes", std::to_string(memory)}, {"threads", threads}}))
                    : JobScript(context, jobscript::Choices{}, true);
  script.options.insert(script.options.begin(),
                        {"--job-name=benchmark", "--constraint=" + heat.group->name, "--partition=all",
                         "--exclusive", "--mem=0", "--no-requeue", fmt::format("--nodes={}", heat.nodes),
                         fmt::format("--ntasks={}", heat.nodes * heat.ranks_a_node),
                         fmt::format("--ntasks-per-node={}", heat.ranks_a_node), "--cpus-per-task=" + threads,
                         fmt::format("--time={}", std::chrono::ceil<std::chrono::minutes>(limit).count()),
                         "--output=benchmark-%j.out"});
  if (!site.spec.on_cloud()) script.options.emplace_back("--dependency=singleton");
  return script.submit(context, site).at("id");
}

void add_figures(Json& result, const Heat& heat, const std::string& output) {
  std::map<std::string, std::string> said;
  for (const auto line : lines(output)) said[std::string(split(line, "=")[0])] = split(line, "=").back();
  const auto figure = [&](const char* name, double factor) {
    return said.contains(name) ? Json(std::stod(said[name]) * factor) : Json();
  };
  const auto hourly = in_dollars(heat.hourly());
  result.update({{"processor", printable(said["Processor"])},
                 {"hpl_gflops", figure("HPL_Tflops", 1000)},
                 {"tflop_per_usd", hourly > 0 ? figure("HPL_Tflops", 3600 / hourly) : Json()},
                 {"stream_gb_per_s", figure("StarSTREAM_Triad", heat.ranks_a_node)},
                 {"latency_us", heat.nodes > 1 ? figure("RandomlyOrderedRingLatency_usec", 1) : Json()},
                 {"network_gbit_per_s", figure("Network_bits", 1e-9)}});
}

Json await_heat(const Context& context, const Site& site, const Heat& heat) {
  Progress progress;
  progress.show(fmt::format("Job {}: {} on {}", heat.job, heat.group->name, counted(heat.nodes, "node")));
  auto state = look_up_job(context, site, heat.job, false);
  while (!state.at("ended") && !interrupted()) state = look_up_job(context, site, heat.job, true);
  const auto& job = state.at("jobs").at(0);
  const auto hourly = in_dollars(heat.hourly());
  Json result{
      {"group", heat.group->name}, {"nodes", heat.nodes},      {"ranks", heat.nodes * heat.ranks_a_node},
      {"job", heat.job},           {"state", job.at("state")}, {"usd_per_hour", hourly}};
  if (job.at("state") != "completed") return result;
  const auto seconds = job.value("finished", 0.0) - job.value("started", 0.0);
  result.update({{"seconds", seconds}, {"usd", hourly * seconds / 3600}});
  if (context.arguments.operands.empty())
    add_figures(result, heat,
                os::output_of(context.ssh(site).command(
                    fmt::format("tail -n 20 {0} && rm {0}", shell_quote(job.value("output", ""))))));
  return result;
}

struct Measure {
  const char* key;
  const char* heading;
  const char* chart = nullptr;
};

std::string rounded(const Json& value) {
  if (!value.is_number()) return value.is_string() ? value.get<std::string>() : "-";
  return value >= 1000 ? fmt::format("{:.0f}", value.get<double>())
                       : fmt::format("{:.3g}", value.get<double>());
}

void report_heats(const Context& context, const Json& results) {
  std::vector<Measure> measures{
      {"group", "GROUP"}, {"nodes", "NODES"}, {"ranks", "RANKS"}, {"usd_per_hour", "$/HOUR"}};
  std::ranges::copy(
      context.arguments.operands.empty()
          ? std::vector<Measure>{{"hpl_gflops", "GFLOP/S", "Speed: HPL, in GFLOP/s"},
                                 {"tflop_per_usd", "TFLOP/$", "For the money: TFLOP for a dollar"},
                                 {"stream_gb_per_s", "MEMORY GB/S"},
                                 {"latency_us", "LATENCY US"},
                                 {"network_gbit_per_s", "GBIT/S"},
                                 {"processor", "PROCESSOR"}}
          : std::vector<Measure>{{"seconds", "SECONDS", "Seconds for a run (less is better)"},
                                 {"usd", "$/RUN", "Dollars for a run (less is better)"}},
      std::back_inserter(measures));
  std::vector<Strings> rows(results.size() + 1);
  std::vector<Chart> charts;
  for (const auto& measure : measures) {
    rows[0].emplace_back(measure.heading);
    Chart chart{measure.chart != nullptr ? measure.chart : ""};
    for (std::size_t row = 1; const auto& result : results) {
      const auto value = result.value(measure.key, Json());
      rows[row++].push_back(rounded(value));
      if (measure.chart != nullptr && value.is_number())
        chart.bars.push_back({fmt::format("{} x {}", result.value("nodes", 0), result.value("group", "")),
                              value, rounded(value)});
    }
    if (!chart.bars.empty()) charts.push_back(std::move(chart));
  }
  context.report(results, [&] {
    print_table(rows);
    for (const auto& chart : charts) fmt::print("\n"), print_chart(chart);
  });
  if (const auto path = context.arguments.value("chart")) os::write_file(*path, svg_of(charts));
}

}  // namespace

int benchmark(Context& context) {
  const auto limit =
      std::max<Duration>(parse_duration(context.arguments.value("time").value_or("30m")), 1min);
  const auto site = context.running_site();
  auto heats = heats_for(context, site.spec);
  if (site.spec.on_cloud()) {
    double most = 0;
    for (const auto& heat : heats) most += in_dollars(heat.hourly()) * static_cast<double>(limit / 1s) / 3600;
    context.confirm(fmt::format("{} will cost about ${:.2f} if each takes its limit of {}.",
                                counted(std::ssize(heats), "job"), most, format_duration(limit)),
                    "Run them?");
  }
  catch_one_interrupt();
  const auto cancel_all = [&] {
    for (const auto& heat : heats) {
      if (!heat.job.empty()) context.call(site, {.method = "DELETE", .path = "/api/v1/jobs/" + heat.job});
    }
  };
  try {
    for (auto& heat : heats) heat.job = submit_heat(context, site, heat, limit);
  } catch (const Error&) {
    cancel_all();
    throw;
  }
  auto results = Json::array();
  for (const auto& heat : heats) results.push_back(await_heat(context, site, heat));
  if (interrupted()) cancel_all();
  report_heats(context, results);
  const auto failed =
      std::ranges::find_if(results, [](const Json& each) { return each.at("state") != "completed"; });
  if (failed == results.end()) return 0;
  throw Error(fmt::format("job {} did not complete", failed->value("job", "")),
              fmt::format("See `muster why {0}` and `muster logs {0}`.", failed->value("job", "")));
}

}  // namespace muster::cli
