#include "schedulers/slurm/submit_script.h"

#include <fmt/format.h>

#include <algorithm>

#include "embedded/slurm.h"
#include "os/file.h"
#include "schedulers/shared/submitter.h"
#include "schedulers/shared/wrapper.h"
#include "schedulers/slurm/paths.h"

namespace muster::slurm {
namespace {

using schedulers::as_words;

/// The script, with each directive as muster understood it. So it can still submit itself again.
std::string own_script(const Submission& submission) {
  const auto rows = split(submission.script, "\n");
  Strings text(rows.begin(), rows.end());
  for (const auto& own : submission.request.own_lines) {
    auto& line = text.at(own.line - 1);
    line = own.words.empty() ? fmt::format("#{}", line) : "#SBATCH";
    for (const auto& word : own.words)
      line += fmt::format(R"( "{}")", replaced(replaced(word, "\\", "\\\\"), "\"", "\\\""));
  }
  return fmt::format("{}{}", submission.script.starts_with("#!") ? "" : "#!/bin/bash\n",
                     fmt::join(text, "\n"));
}

Strings shape_options(const Needs& needs) {
  const auto megabytes = [](Bytes size) { return (size + mebibyte - 1) / mebibyte; };
  Strings options{fmt::format("--ntasks={}", needs.processes),
                  fmt::format("--cpus-per-task={}", needs.cpus_a_process)};
  const auto add = [&](std::int64_t value, std::string_view option, std::string_view unit = "") {
    if (value > 0) options.push_back(fmt::format("{}{}{}", option, value, unit));
  };
  if (needs.nodes)
    options.push_back(fmt::format("--nodes={}-{}", *needs.nodes, needs.max_nodes.value_or(*needs.nodes)));
  add(needs.processes_a_node, "--ntasks-per-node=");
  add(megabytes(needs.memory_a_node), "--mem=", "M");
  add(megabytes(needs.memory_a_cpu), "--mem-per-cpu=", "M");
  needs.gpus_a_node > 0 ? add(needs.gpus_a_node, "--gres=gpu:") : add(needs.gpus, "--gpus=");
  if (needs.whole_nodes) options.emplace_back("--exclusive");
  auto features = needs.features;
  if (!needs.arch.empty()) features.push_back("arch=" + needs.arch);
  if (!features.empty()) options.push_back(fmt::format("--constraint={}", fmt::join(features, "&")));
  return options;
}

Strings options_for(const JobRequest& request) {
  auto options = shape_options(request.needs);
  // qstat answers in the words of the scheduler that the comment names.
  options.insert(options.end(), {"--job-name=" + request.name, "--comment=" + name_of(request.dialect)});
  if (request.time_limit)
    options.push_back(
        fmt::format("--time={}", std::chrono::ceil<std::chrono::minutes>(*request.time_limit).count()));
  Strings ranges;
  for (const auto& range : request.array)
    ranges.push_back(fmt::format("{}-{}:{}", range.first, range.last, range.step));
  if (!ranges.empty()) {
    options.push_back(fmt::format("--array={}{}", fmt::join(ranges, ","),
                                  request.throttle > 0 ? fmt::format("%{}", request.throttle) : ""));
  }
  if (request.held) options.emplace_back("--hold");
  if (request.ends_if_stranded) options.emplace_back("--kill-on-invalid-dep=yes");
  if (request.restartable) options.emplace_back(*request.restartable ? "--requeue" : "--no-requeue");
  const auto& mail = request.mail;
  Strings events{mail.at_start ? "BEGIN" : "", mail.at_end ? "END" : "", mail.at_failure ? "FAIL" : ""};
  std::erase(events, "");
  if (!events.empty()) options.push_back(fmt::format("--mail-type={}", fmt::join(events, ",")));
  if (!mail.to.empty()) options.push_back(fmt::format("--mail-user={}", fmt::join(mail.to, ",")));
  return options;
}

}  // namespace

std::string submit_script(const Submission& submission) {
  const auto& request = submission.request;
  const bool own = request.dialect == Dialect::slurm;
  auto options = own ? Strings{"--job-name=" + request.name} : options_for(request);
  if (submission.waits) options.emplace_back("--wait");
  const auto sbatch = render(embedded::sbatch_sh, {{"options", as_words(options)},
                                                   {"either", request.any_dependency ? "true" : "false"},
                                                   {"overrides", as_words(submission.options)},
                                                   {"arguments", own ? as_words(submission.arguments) : ""}});
  if (own) return schedulers::submitter(sbatch, "", own_script(submission));
  return schedulers::submitter(sbatch, schedulers::steps_for(request),
                               schedulers::wrapper(submission, embedded::inside_sh));
}

void publish_commands() {
  std::filesystem::create_directories(paths::config());
  os::replace_file(paths::config() / "qstat", embedded::qstat_sh, 0755);
  os::replace_file(paths::config() / "qdel", embedded::qdel_sh, 0755);
}

}  // namespace muster::slurm
