#include "schedulers/slurm/submit_script.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "embedded/slurm.h"
#include "os/file.h"
#include "ports/sites.h"
#include "schedulers/slurm/wrapper.h"

namespace muster::slurm {
namespace {

std::string as_words(Strings words) {
  std::ranges::transform(words, words.begin(), shell_quote);
  return fmt::format("{}", fmt::join(words, " "));
}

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

/// One word of bash, which comes to one of sbatch's file name patterns.
std::string file_word(const Pattern& path, bool array) {
  const auto text = [&](std::string_view plain) {
    if (plain.contains('\\'))
      throw input_error(
          fmt::format("Slurm cannot write to {}, which has a backslash", in_quotes(shown(path))),
          "Choose another name.");
    return shell_quote(replaced(plain, "%", "%%"));
  };
  const std::map<Blank, std::string> words{
      {Blank::job, array ? "%A" : "%j"}, {Blank::task, "%a"}, {Blank::user, "\"$USER\""},
      {Blank::home, "\"$HOME\""},        {Blank::host, "%N"}, {Blank::submit_folder, "\"${PWD//%/%%}\""}};
  return path.empty() ? "''" : fill(path, text, [&](Blank which) { return words.at(which); });
}

/// Calls of submit.sh's functions.
std::string steps_for(const JobRequest& request) {
  std::string steps;
  const bool array = !request.array.empty();
  const auto direct = [&](const char* option, const Stream& stream) {
    steps += fmt::format("stream {} {} {} {}\n", option, file_word(stream.path, array),
                         file_word(stream.name_inside, array), file_word(stream.suffix, array));
  };
  // For staging, if all tasks start in one folder that is known by now.
  const auto& folder = request.invocations.front().folder;
  const std::map<Blank, std::string> known{
      {Blank::user, "\"$USER\""}, {Blank::home, "\"$HOME\""}, {Blank::submit_folder, "\"$PWD\""}};
  bool fixed =
      std::ranges::all_of(request.invocations, [&](const auto& each) { return each.folder == folder; });
  const auto word = fill(folder, shell_quote, [&](Blank which) {
    return known.contains(which) ? known.at(which) : (fixed = false, "");
  });
  if (fixed) steps += fmt::format("starts_in=$(realpath -ms -- {})\n", word);
  const auto files = files_of(request);
  direct("output", files.output);
  if (!files.joined) direct("error", files.errors);
  if (const auto& start = request.start) {
    steps += fmt::format("begin_at {} {} {} {:02}:{:02}:{:02}\n", start->year, start->month, start->day,
                         start->of_day / 1h, start->of_day % 1h / 1min, start->of_day % 1min / 1s);
  }
  constexpr std::array conditions{"after", "afterok", "afternotok", "afterany", "aftercorr"};
  for (const auto& dependency : request.dependencies) {
    steps +=
        fmt::format("{} {} {}\n", dependency.by_name ? "await_named" : "await",
                    conditions.at(static_cast<std::size_t>(dependency.until)), shell_quote(dependency.job));
  }
  if (!request.inherits_all) steps += "inherit_only " + as_words(request.inherited) + "\n";
  return steps;
}

}  // namespace

std::string submit_script(const Submission& submission) {
  const auto& request = submission.request;
  const bool own = request.dialect == Dialect::slurm;
  auto options = own ? Strings{"--job-name=" + request.name} : options_for(request);
  if (submission.waits) options.emplace_back("--wait");
  return render(embedded::submit_sh,
                {{"script", here_document(own ? own_script(submission) : wrapper(submission))},
                 {"options", as_words(options)},
                 {"either", request.any_dependency ? "true" : "false"},
                 {"steps", own ? "" : steps_for(request)},
                 {"overrides", as_words(submission.options)},
                 {"arguments", own ? as_words(submission.arguments) : ""}});
}

void publish_commands() {
  const auto folder = os::Path(layout::published) / "bin";
  std::filesystem::create_directories(folder);
  const std::map<std::string, std::string> values{{"port", std::to_string(layout::qsub_port)},
                                                  {"most_bytes", std::to_string(script_limit + 1)}};
  os::replace_file(folder / "qsub", render_script(embedded::qsub_sh, values), 0755);
  os::replace_file(folder / "qstat", embedded::qstat_sh, 0755);
  os::replace_file(folder / "qdel", embedded::qdel_sh, 0755);
}

}  // namespace muster::slurm
