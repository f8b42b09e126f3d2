#include <fmt/format.h>

#include <array>

#include "cli/cluster_source.h"
#include "cli/commands.h"
#include "cli/job_client.h"
#include "cli/machines.h"
#include "cli/terminal.h"

namespace muster::cli {
namespace {

Json or_nothing(const Pattern& pattern) { return pattern.empty() ? Json() : Json(shown(pattern)); }

Json request_view(const JobRequest& request, const std::string& file) {
  const auto& invocation = request.invocations.front();
  const auto& totals = request.totals;
  Strings awaited;
  for (const auto& dependency : request.dependencies) awaited.push_back(shown(dependency.job));
  return {{"dialect", request.dialect},
          {"name", request.name},
          {"nodes", totals.nodes},
          {"cpus", totals.cpus},
          {"gpus", totals.gpus},
          {"memory_bytes", totals.memory},
          {"time_limit_s", request.time_limit ? Json(*request.time_limit / 1s) : Json()},
          {"array_tasks", request.tasks},
          {"tasks_at_once", request.needs.at_once},
          {"whole_nodes", request.needs.whole_nodes},
          {"arch", or_nothing(request.needs.arch)},
          {"features", request.needs.features},
          {"waits_for", awaited},
          {"folder", shown(invocation.folder)},
          {"output", or_nothing(invocation.output.path + invocation.output.suffix)},
          {"errors", or_nothing(invocation.joined ? invocation.output.path + invocation.output.suffix
                                                  : invocation.errors.path + invocation.errors.suffix)},
          {"notes", jobscript::notes_in_words(request, file)}};
}

void print_request(const JobRequest& request, const Json& view) {
  constexpr std::array dialects{"Slurm", "PBS", "Grid Engine", "LSF", "HTCondor"};
  const auto said = [](const auto& value, const auto& in_words) {
    return value ? in_words(*value) : "not said";
  };
  const auto number = [](std::int64_t value) { return std::to_string(value); };
  const auto file = [&](const char* key) { return view.at(key).is_null() ? "no file" : view.value(key, ""); };
  const auto& totals = request.totals;
  const auto& needs = request.needs;
  std::vector<Strings> rows{
      {"Written for", dialects.at(static_cast<std::size_t>(request.dialect))},
      {"Name", request.name},
      {"Nodes", said(totals.nodes, number) + (needs.whole_nodes ? ", not shared" : "")},
      {"CPUs in all", said(totals.cpus, number)},
      {"GPUs in all", said(totals.gpus, number)},
      {"Memory in all", said(totals.memory, format_bytes)},
      {"Time limit", said(request.time_limit, format_duration)},
      {"Array", request.array.empty()
                    ? ""
                    : fmt::format("{} like that, {} at once", counted(request.tasks, "task"), needs.at_once)},
      {"Architecture", needs.arch},
      {"Features", listed(needs.features)},
      {"Waits for", listed(view.at("waits_for"))},
      {"Starts in", view.at("folder") == "." ? "the submit folder" : view.value("folder", "")},
      {"Output", file("output")},
      {"Errors", file("errors")}};
  for (const auto& copy : view.at("staging"))
    rows.push_back({"Copied " + copy.value("when", ""),
                    fmt::format("{} to {}", copy.value("from", ""), copy.value("to", ""))});
  std::erase_if(rows, [](const Strings& row) { return row[1].empty(); });
  print_table(rows);
  for (const auto& note : view.at("notes")) fmt::print("Note: {}\n", note.get<std::string>());
}

}  // namespace

int inspect(Context& context) {
  const auto cluster = described_cluster(context);
  auto choices = cluster ? jobscript::choices_in(cluster->groups) : jobscript::Choices{};
  choices.any_type = true;
  const JobScript script(context, choices);
  const auto& request = script.request;
  auto view = request_view(request, script.setting.file);
  view["staging"] = Json::array();
  for (const auto& each : script.transfers)
    view["staging"].push_back(
        {{"when", each.inward ? "before" : "after"}, {"from", each.from}, {"to", each.to}});
  view["machines"] = machines_for(context, request.needs, request.time_limit, request.tasks);
  context.report(view, [&] {
    print_request(request, view);
    print_machines(view.at("machines"));
  });
  return 0;
}

}  // namespace muster::cli
