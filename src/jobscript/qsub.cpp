#include "jobscript/qsub.h"

#include <fmt/format.h>

#include <algorithm>

#include "jobscript/dialects.h"
#include "jobscript/options.h"

namespace muster::jobscript {
namespace {

/// Whether an option that both have is given a value that only Grid Engine takes.
bool is_gridengine_value(std::string_view option, std::string_view value) {
  if (option == "-l") {
    return std::ranges::any_of(pieces(value, ","), [](const auto& item) {
      return item.starts_with("h_") || item.starts_with("s_") || contains(cut(item, '=').first, "_free");
    });
  }
  return (among(option, "-j -b -R") && among(value, "y yes no")) || (option == "-b" && value == "n") ||
         (among(option, "-o -e") && contains(value, "$JOB_"));
}

}  // namespace

Qsub::Qsub(const Strings& words) {
  std::size_t next = 0;
  while (next < words.size() && words[next].size() > 1 && words[next][0] == '-' && words[next] != "--")
    take_option(words, next);
  if (next < words.size() && words[next] == "--") {
    binary_ = true;
    through_shell_ = false;
    next += 1;
  }
  operands_.assign(words.begin() + static_cast<std::ptrdiff_t>(next), words.end());
  if (binary_ && operands_.empty()) throw input_error("no command is given");
}

void Qsub::take_option(const Strings& words, std::size_t& next) {
  const auto& word = words[next++];
  const auto as_pbs = pbs_option_takes(word), as_gridengine = gridengine_option_takes(word);
  // PBS's options may have their values joined to them, which the dialect checks.
  if (!as_pbs && !as_gridengine && !pbs_option_takes(word.substr(0, 2))) {
    throw input_error(fmt::format("neither PBS nor Grid Engine has the option {}", in_quotes(word)),
                      "Usage: qsub [OPTION...] [SCRIPT [ARGUMENT...]]");
  }
  if (word == "-I") Draft::cannot_honour(not_interactive, use_srun);  // before a script is waited for
  const std::size_t takes = as_gridengine.value_or(as_pbs.value_or(0));
  if (words.size() - next < takes) throw input_error(fmt::format("the value of {} is missing", word));
  const auto value = takes > 0 ? words[next] : "";
  gridengine_ |= (as_gridengine && !as_pbs) || is_gridengine_value(word, value);
  if (word == "-b" && gridengine_) binary_ = yes_or_no(value);
  if (word == "-shell") through_shell_ = yes_or_no(value);
  waits_ |= (word == "-sync" && yes_or_no(value)) || contains(lower(word + value), "-wblock=true");
  terse_ |= word == "-terse";
  quiet_ |= word.starts_with("-z");
  if (word == "-terse") return;
  options_.push_back(word);
  for (std::size_t i = 0; i < takes; ++i) options_.push_back(words[next++]);
}

std::optional<std::string> Qsub::file() const {
  return binary_ ? std::nullopt : std::optional(operands_.empty() ? "-" : operands_[0]);
}

Qsub::Job Qsub::read(std::string_view bytes, const Choices& choices) const {
  Setting setting{.file = file() == "-" ? "STDIN" : operands_[0], .choices = choices};
  auto text = std::string(bytes);
  if (binary_) {
    auto words = operands_;
    if (!through_shell_) std::ranges::transform(words, words.begin(), shell_quote);
    text = fmt::format("{}\n", fmt::join(words, " "));
  }
  Job job{.script = plain_text(text, setting.file),
          .file = setting.file,
          .request = {},
          .announcement = {},
          .waits = waits_};
  const Script script(job.script);
  const auto dialect = (gridengine_ ? script.commonest({Dialect::gridengine}) : std::nullopt)
                           .value_or(script.commonest({Dialect::pbs, Dialect::gridengine})
                                         .value_or(gridengine_ ? Dialect::gridengine : Dialect::pbs));
  auto options = options_;
  if (!binary_ && operands_.size() > 1) {
    // What follows the script is for it in Grid Engine, and more options in PBS.
    auto& rest = dialect == Dialect::pbs ? options : setting.arguments;
    rest.insert(rest.end(), operands_.begin() + 1, operands_.end());
  }
  if (!script.commonest({dialect}) &&
      (script.commonest({Dialect::slurm, Dialect::lsf}) || is_submit_file(script))) {
    throw input_error(fmt::format("{} is written for neither PBS nor Grid Engine", printable(setting.file)),
                      "Submit it with `muster submit`, or with sbatch if it is Slurm's.");
  }
  job.request = read_as(dialect, script, setting, options);
  if (!quiet_) job.announcement = announcement(job.request) + "\n";
  return job;
}

Pattern Qsub::announcement(const JobRequest& request) const {
  const bool array = !request.array.empty();
  auto id = blank(Blank::job);
  if (request.dialect == Dialect::pbs) return id + (array ? "[]" : "") + pbs_server;
  if (array)
    id += fmt::format(".{}-{}:{}", request.array[0].first, request.array[0].last, request.array[0].step);
  if (terse_) return id;
  return fmt::format("Your job{} {} (\"{}\") has been submitted", array ? "-array" : "", id, request.name);
}

}  // namespace muster::jobscript
