#include <fmt/format.h>

#include <algorithm>

#include "cli/chart.h"
#include "cli/cluster_source.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "model/job.h"
#include "sim/swf.h"

namespace muster::cli {
namespace {

/// A cloud machine's 40 seconds, and muster's own two.
constexpr const char* usual_boot = "42s";
constexpr const char* usual_settings = "auto,0,30s,2m,10m";

/// Reads an option or its default, and names the option if that fails.
template <class Parse>
auto read_option(const Context& context, const std::string& name, const char* usual, Parse parse) {
  try {
    return parse(context.arguments.value(name).value_or(usual));
  } catch (const Error& error) {
    throw input_error(fmt::format("--{}: {}", name, error.what()), error.remedy());
  }
}

std::int64_t parse_cpus_per_node(const std::string& text) {
  const auto cpus = parse_integer(text).value_or(0);
  if (cpus < 1 || cpus > 1'000'000'000)
    throw input_error(in_quotes(text) + " is not a number of processors", "Write it like 1 or 64.");
  return cpus;
}

std::vector<std::optional<Duration>> parse_idle_settings(const std::string& text) {
  std::vector<std::optional<Duration>> settings;
  for (const auto word : split(text, ","))
    settings.push_back(lower(trim(word)) == "auto" ? std::nullopt : std::optional(parse_duration(word)));
  return settings;
}

sim::Log own_history(const Context& context) {
  if (context.arguments.has("cpus-per-node")) {
    throw input_error("--cpus-per-node is for a log; the cluster's own history counts nodes",
                      "Leave it out, or name a log.");
  }
  const auto reply = context.call(
      context.running_site(), {.method = "GET", .path = "/api/v1/queue", .query = {{"ended", "1000000"}}});
  sim::Log log;
  for (const auto& job : reply.at("jobs")) {
    if (!ended(job.at("state").get<JobState>())) continue;
    if (job.at("started").is_null() || job.at("finished").is_null() || job.at("nodes").empty()) {
      log.skipped += 1;
      continue;
    }
    // The scheduler's times are whole seconds, so a short job seems to have taken none.
    const auto run = std::max<Duration>(job.at("finished").get<Time>() - job.at("started").get<Time>(), 1s);
    log.jobs.push_back({job.at("submitted").get<Time>(), run, std::ssize(job.at("nodes"))});
  }
  if (log.jobs.empty())
    throw input_error("no job has run to its end on this cluster yet", "Name a log, or run some jobs first.");
  return log;
}

sim::Log named_log(const Context& context) {
  const auto cpus = read_option(context, "cpus-per-node", "1", parse_cpus_per_node);
  const auto& path = context.arguments.operands[0];
  auto log = sim::parse_swf(read_input(path, sim::log_limit), path, cpus);
  if (log.jobs.empty()) {
    throw input_error(
        fmt::format("{} has no job to replay, among {}", path, counted(log.skipped, "record")),
        "A job needs a submit time (field 2), a positive run time (4) and allocated processors (5).");
  }
  return log;
}

struct Trial {
  std::string idle;
  sim::Outcome outcome;
};

Json trial_view(const Trial& trial) {
  const auto& outcome = trial.outcome;
  return {{"idle", trial.idle},
          {"jobs", outcome.jobs},
          {"busy_node_s", outcome.busy_node_s},
          {"billed_node_s", outcome.billed_node_s},
          {"mean_wait_s", outcome.mean_wait_s},
          {"jobs_that_waited", outcome.waited},
          {"nodes_launched", outcome.launches}};
}

std::string node_hours(double seconds) {
  return fmt::format("{:.{}f}", seconds / 3600, seconds < 36'000 ? 2 : 1);
}

std::string mean_wait(const sim::Outcome& outcome) { return fmt::format("{:.1f}s", outcome.mean_wait_s); }

std::vector<Chart> trial_charts(const std::vector<Trial>& trials) {
  Chart waste{"Node-hours paid for without work"}, wait{"Mean wait"};
  for (const auto& [idle, outcome] : trials) {
    waste.bars.push_back({idle, outcome.waste_node_s(), node_hours(outcome.waste_node_s())});
    wait.bars.push_back({idle, outcome.mean_wait_s, mean_wait(outcome)});
  }
  return {waste, wait};
}

void print_trials(const std::vector<Trial>& trials) {
  std::vector<Strings> rows{
      {"IDLE", "NODE-HOURS BILLED", "WITHOUT WORK", "MEAN WAIT", "JOBS THAT WAIT", "LAUNCHES"}};
  const auto percent = [](double part, double whole) { return fmt::format("{:.1f}%", 100 * part / whole); };
  for (const auto& [idle, outcome] : trials) {
    rows.push_back({idle, node_hours(outcome.billed_node_s),
                    percent(outcome.waste_node_s(), outcome.billed_node_s), mean_wait(outcome),
                    percent(static_cast<double>(outcome.waited), static_cast<double>(outcome.jobs)),
                    std::to_string(outcome.launches)});
  }
  print_table(rows);
  for (const auto& chart : trial_charts(trials)) {
    fmt::print("\n");
    print_chart(chart);
  }
}

}  // namespace

int simulate(Context& context) {
  policy::IdleRule rule{.billing = read_option(context, "billing", "second", named<Billing>),
                        .boot = read_option(context, "boot", usual_boot, parse_duration)};
  const auto settings = read_option(context, "idle", usual_settings, parse_idle_settings);
  auto log = context.arguments.operands.empty() ? own_history(context) : named_log(context);
  std::ranges::stable_sort(log.jobs, {}, &sim::Arrival::submitted);

  std::vector<Trial> trials;
  auto compared = Json::array();
  for (const auto& setting : settings) {
    rule.fixed = setting;
    trials.push_back({setting ? format_duration(*setting) : "auto", sim::replay(log.jobs, rule)});
    compared.push_back(trial_view(trials.back()));
  }
  if (const auto path = context.arguments.value("chart")) os::write_file(*path, svg_of(trial_charts(trials)));

  auto result = compared[0];
  result.update(
      {{"skipped", log.skipped}, {"boot_s", rule.boot}, {"billing", rule.billing}, {"settings", compared}});
  context.report(result, [&] {
    fmt::print("{}{} with {} node-hours of work. Nodes boot in {} and are billed by the {}.\n\n",
               counted(trials[0].outcome.jobs, "job"),
               log.skipped > 0 ? fmt::format(" ({} more skipped)", log.skipped) : "",
               node_hours(trials[0].outcome.busy_node_s), format_duration(rule.boot), name_of(rule.billing));
    print_trials(trials);
  });
  return 0;
}

}  // namespace muster::cli
