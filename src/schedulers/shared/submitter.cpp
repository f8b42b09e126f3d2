#include "schedulers/shared/submitter.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "embedded/shared.h"
#include "schedulers/shared/wrapper.h"

namespace muster::schedulers {
namespace {

/// One word of bash, which comes to one of submit.sh's file name patterns.
std::string file_word(const Pattern& path, bool array) {
  const auto text = [&](std::string_view plain) {
    if (plain.contains('\\'))
      throw input_error(
          fmt::format("a job cannot write to {}, which has a backslash", in_quotes(shown(path))),
          "Choose another name.");
    return shell_quote(replaced(plain, "%", "%%"));
  };
  const std::map<Blank, std::string> words{
      {Blank::job, array ? "%A" : "%j"}, {Blank::task, "%a"}, {Blank::user, "\"$USER\""},
      {Blank::home, "\"$HOME\""},        {Blank::host, "%N"}, {Blank::submit_folder, "\"${PWD//%/%%}\""}};
  return path.empty() ? "''" : fill(path, text, [&](Blank which) { return words.at(which); });
}

}  // namespace

std::string as_words(Strings words) {
  std::ranges::transform(words, words.begin(), shell_quote);
  return fmt::format("{}", fmt::join(words, " "));
}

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

std::string submitter(const std::string& own, const std::string& steps, const std::string& script) {
  return render(embedded::submit_sh, {{"own", own}, {"steps", steps}, {"script", here_document(script)}});
}

os::Result run_submitter(const Submission& submission, const std::string& bash) {
  return os::run(
      os::as_user(submission.owner, submission.folder, {"bash", "-c", "umask 002; eval \"$(cat)\""}), bash);
}

}  // namespace muster::schedulers
