#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/cluster_source.h"
#include "cli/commands.h"
#include "cli/converge.h"
#include "cli/job_client.h"
#include "cli/terminal.h"
#include "cli/work_folder.h"

namespace muster::cli {
namespace {

/// What `attach` needs to pick up a `run`.
struct Run : WorkFolder {
  Strings replaced;  ///< output files that start empty
  Strings notes;
};
MUSTER_DEFINE_JSON(Run, local, remote, began, replaced, notes)

/// Removes the copies of output files that the job will replace, so that no old output is shown as new.
Strings remove_replaced(const os::Ssh& ssh, const WorkFolder& folder, const JobRequest& request) {
  Strings names;
  for (const auto* stream : {&request.invocations[0].output, &request.invocations[0].errors}) {
    const auto path = os::Path(stream->path).lexically_normal();
    std::error_code absent;
    if (!stream->replaces || stream->path.contains('\0') || path.is_absolute() ||
        !std::filesystem::is_regular_file(path, absent) || *path.begin() == "..")
      continue;
    names.push_back(path);
    os::output_of(ssh.command("rm -f -- " + shell_quote(folder.remote + "/" + names.back())));
  }
  return names;
}

Site cluster_for_run(const Context& context) {
  const auto wish = wanted_spec(context);
  const auto name = wish ? wish->name : context.site().spec.name;
  auto& sites = wish ? context.sites(wish->provider) : context.sites(context.site());
  const auto lock = context.lock(name);
  auto existing = sites.find(name).value_or(Site{});
  const bool running = existing.state == SiteState::running;
  if (running && (!wish || existing.wish == wish)) return existing;
  std::optional<Plan> plan;
  if (wish) approve(context, plan.emplace(make_plan(context, *wish)));
  auto site = plan ? converge(context, *plan, true) : wake(context, existing, true);
  if (!running)
    fmt::print(stderr, "Cluster {} is up, and stays up until `muster pause` or `muster down`.\n", name);
  return site;
}

int exit_status_of(const Json& job) {
  if (job.at("state") == "completed") return 0;
  if (interrupted()) return 128 + SIGINT;
  return job.at("exit_code").is_null() || job.at("exit_code") == 0 ? 1 : job.at("exit_code").get<int>();
}

/// One file for each run whose results have not all been brought back, named after its job.
os::Path runs_of(const Context& context, const Site& site) {
  return context.backends.home / "runs" / site.life;
}

Strings jobs_working_in(const Context& context, const Site& site, const WorkFolder& folder) {
  const auto open = context.call(site, {.method = "GET", .path = "/api/v1/queue", .query = {{"ended", "0"}}});
  Strings ids;
  for (const auto& job : open.at("jobs")) {
    if (job.value("folder", "").contains(folder.remote)) ids.push_back(job.at("id"));
  }
  return ids;
}

void describe(const WorkFolder::Results& results, const WorkFolder& folder) {
  if (!results.brought.empty()) fmt::print(stderr, "Brought back {}.\n", printable(listed(results.brought)));
  if (!results.input.empty())
    fmt::print(stderr, "Staged input stays in ~/{} on the cluster: {}.\n", folder.remote,
               printable(listed(results.input)));
  if (!results.displaced.empty()) {
    fmt::print(stderr, "The job never saw your {}, being ignored, so that is now in {}.\n",
               printable(listed(results.displaced)), results.attic);
  }
  if (!results.kept.empty()) {
    fmt::print(stderr,
               "Left in ~/{} on the cluster, because you edited yours meanwhile or one is a link: {}.\n",
               folder.remote, printable(listed(results.kept)));
  }
}

int see_through(const Context& context, const Site& site, const std::string& id, const Run& run) {
  const WorkFolder& folder = run;
  const auto already_there = [&](const std::string& path) {
    const auto is_it = [&](const auto& name) { return path.ends_with(folder.remote + "/" + name); };
    return std::ranges::any_of(run.replaced, is_it) ? 0 : folder.size_sent(path);
  };
  bool cancelled = false;
  const auto cancel_if_interrupted = [&] {
    if (!interrupted() || std::exchange(cancelled, true)) return;
    fmt::print(stderr, "\nCancelling job {}.\n", id);
    context.call(site, {.method = "DELETE", .path = "/api/v1/jobs/" + id});
  };
  const auto state = follow_job(context, site, id,
                                {.output = context.arguments.has("json") ? STDERR_FILENO : STDOUT_FILENO,
                                 .skip = already_there,
                                 .each_look = cancel_if_interrupted});
  Progress progress;
  progress.show("Bringing back the results");
  const auto ssh = context.ssh(site);
  const auto others = jobs_working_in(context, site, folder);
  const auto results = folder.bring_back(ssh, progress);
  if (others.empty()) {
    std::filesystem::remove(runs_of(context, site) / id);
    folder.clean_up(ssh);
  }
  progress.clear();

  describe(results, folder);
  if (!others.empty()) {
    fmt::print(stderr,
               "Other jobs still work in the same copy: {}. `muster attach {}` brings their results later.\n",
               listed(others), id);
  }
  const auto& job = state.at("jobs").at(0);
  if (const auto& output = job.at("output");
      !output.is_null() && output != "/dev/null" && !output.get<std::string>().contains(folder.remote)) {
    fmt::print(stderr, "The output of job {} stays on the cluster, in {}.\n", job.value("id", ""),
               printable(output.get<std::string>()));
  }
  const int status = exit_status_of(job);
  if (status != 0) {
    const auto answer = context.call(site, {.method = "GET", .path = "/api/v1/why/" + id});
    fmt::print(stderr, "{}: {}\n", answer.value("subject", ""),
               printable(trim(answer.value("why", "") + " " +
                              (job.at("state") == "failed" ? "" : answer.value("next", "")))));
  }
  context.report({{"id", id},
                  {"state", job.at("state")},
                  {"exit_code", status},
                  {"files", results.brought},
                  {"not_brought", results.kept},
                  {"moved_aside", results.displaced},
                  {"folder", folder.remote},
                  {"notes", run.notes}},
                 [] {});
  return status;
}

}  // namespace

int run(Context& context) {
  const JobScript script(context);
  auto folder = WorkFolder::of_current_folder();
  for (const auto& transfer : script.transfers) {
    if (!transfer.inward) continue;
    const auto source = split(transfer.from, transfer.from.starts_with("http") ? "?" : "\n")[0];
    const auto name = source.substr(source.find_last_of("/:") + 1);
    const bool into = transfer.to.ends_with('/') || std::filesystem::is_directory(transfer.to);
    auto place =
        (os::Path(transfer.to) / (into && name.find_first_of("*?") == std::string_view::npos ? name : ""))
            .lexically_normal()
            .string();
    if (place.ends_with('/')) place.pop_back();
    folder.staged.push_back(place == "." ? "" : place);
  }
  const auto site = cluster_for_run(context);

  Progress progress;
  progress.show("Sending this folder to ~/" + folder.remote);
  const auto warnings = folder.send(context.ssh(site), context.backends.home, progress);
  progress.clear();
  for (const auto& warning : warnings) fmt::print(stderr, "Warning: {}\n", warning);

  Run run{folder, remove_replaced(context.ssh(site), folder, script.request), {}};
  catch_one_interrupt();
  std::string id;
  try {
    const auto result = script.submit(context, site, folder.remote);
    id = result.at("id");
    run.notes = result.at("notes");
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::input) folder.clean_up(context.ssh(site));
    throw;
  }
  std::filesystem::create_directories(runs_of(context, site));
  os::replace_file(runs_of(context, site) / id, dump(run), 0600, os::Sync::to_disk);
  fmt::print(stderr,
             "Job {0} is queued. If this command is cut off, the job goes on, and `muster attach {0}` picks "
             "it up.\n",
             id);
  return see_through(context, site, id, run);
}

int attach(Context& context) {
  const auto site = context.running_site();
  std::map<std::int64_t, Run> runs;
  Strings ids;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(runs_of(context, site), none)) {
    if (const auto id = parse_integer(entry.path().filename().string()))
      runs[*id] = Json::parse(os::read_file(entry));
  }
  for (const auto& [id, run] : runs) ids.push_back(std::to_string(id));
  if (runs.empty())
    throw not_found("every `muster run` from this machine has brought back its results",
                    "`muster logs -f JOB` follows any job.");
  const auto id = context.arguments.operands.empty() ? ids.back() : context.arguments.operands[0];
  const auto found = runs.find(parse_integer(id).value_or(-1));
  if (found == runs.end())
    throw not_found(fmt::format("no `muster run` of job {} is left to pick up", in_quotes(id)),
                    suggest(id, ids));
  fmt::print(stderr, "Picking up job {}, whose results go to {}.\n", id, printable(found->second.local));
  catch_one_interrupt();
  return see_through(context, site, id, found->second);
}

}  // namespace muster::cli
