#include <fmt/format.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/job_client.h"

namespace muster::cli {
namespace {

int head_log(const Context& context) {
  const auto site = context.site();
  const auto log = context.sites(site).head_console(site);
  context.report({{"node", "head"}, {"lives", Json::array({{{"log", log}}})}},
                 [&] { fmt::print("{}", log); });
  return 0;
}

int node_log(const Context& context, const std::string& name) {
  const auto result =
      context.call(context.running_site(), {.method = "GET", .path = "/api/v1/nodes/" + name + "/log"});
  context.report(result, [&] {
    if (result.at("lives").empty()) fmt::print(stderr, "Node {} has not been started yet.\n", name);
    for (const auto& life : result.at("lives")) {
      fmt::print("== {} started {}: {}\n{}", name, format_time(life.at("started")),
                 life.value("started_because", ""), life.value("log", ""));
      if (const auto end = life.value("ends_because", ""); !end.empty()) fmt::print("== ended: {}\n", end);
    }
  });
  return 0;
}

constexpr int no_file = 3;

/// With --json the text is returned, and otherwise it goes to `descriptor`.
os::Result read_job_file(const Context& context, const Site& site, const std::string& path, int descriptor) {
  auto command = context.ssh(site).command(
      fmt::format("test -e {0} || exit {1}; exec cat -- {0}", shell_quote(path), no_file));
  if (context.arguments.has("json")) return os::run(command, {}, 1h);
  const auto nothing = os::open("/dev/null", 0);
  command.in = nothing.get();
  command.out = descriptor;
  return {os::Process::start(command).wait(), {}, {}};
}

int job_output(const Context& context, const std::string& id) {
  const auto site = context.running_site();
  const auto state = look_up_job(context, site, id, false);
  const auto& job = state.at("jobs").at(0);
  if (state.at("jobs").size() > 1 && job.at("id") != id) {
    throw input_error(fmt::format("job {} is an array, and each task has its own output", id),
                      "Name one task, as `muster jobs` shows them.");
  }
  if (job.at("output").is_null())
    throw Error(fmt::format("job {} is interactive, so its output went to its terminal", id));
  if (context.arguments.has("follow")) {
    follow_job(context, site, id, {});
    return 0;
  }
  const bool yet_to_start = job.at("state") == "waiting" || job.at("state") == "starting";
  const auto read = [&](const Json& path, int descriptor) -> std::optional<std::string> {
    if (path.is_null()) return "";
    auto result = read_job_file(context, site, path, descriptor);
    if (result.status == 0) return std::move(result.out);
    if (result.status == no_file && yet_to_start) return std::nullopt;
    throw Error(
        fmt::format("the output of job {} cannot be read from {}", id, printable(path.get<std::string>())),
        fmt::format("See `muster why {}`.", id));
  };
  const auto output = read(job.at("output"), STDOUT_FILENO);
  const auto errors = read(job.at("errors"), STDERR_FILENO);
  context.report({{"id", id},
                  {"path", job.at("output")},
                  {"output", output.value_or("")},
                  {"errors_path", job.at("errors")},
                  {"errors", errors.value_or("")}},
                 [&] {
                   if (!output)
                     fmt::print(stderr, "Job {0} has not started. `muster logs -f {0}` waits for it.\n", id);
                 });
  return 0;
}

}  // namespace

int logs(Context& context) {
  const auto& subject = context.arguments.operands.at(0);
  const bool job = !subject.empty() && std::isdigit(static_cast<unsigned char>(subject[0])) != 0;
  if (context.arguments.has("follow") && (!job || context.arguments.has("json"))) {
    throw input_error("--follow is for a job's output, without --json");
  }
  return job                 ? job_output(context, subject)
         : subject == "head" ? head_log(context)
                             : node_log(context, subject);
}

}  // namespace muster::cli
