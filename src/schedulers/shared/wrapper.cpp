#include "schedulers/shared/wrapper.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "embedded/shared.h"

namespace muster::schedulers {
namespace {

/// One word of wrapper.sh, which has a variable for each blank.
std::string word_of(const Pattern& pattern) {
  if (pattern.empty()) return "''";
  return fill(pattern, shell_quote, [](Blank which) { return fmt::format("\"${{m_{}}}\"", name_of(which)); });
}

std::string array_of(const std::vector<Pattern>& patterns) {
  Strings words;
  std::ranges::transform(patterns, std::back_inserter(words), word_of);
  return fmt::format("({})", fmt::join(words, " "));
}

/// Assignments to wrapper.sh's variables. What is as it has them already is left out, to keep long lists
/// short.
std::string describe(const Invocation& invocation, bool own_files) {
  std::string text;
  const auto set = [&](std::string_view name, const Pattern& value) {
    if (!value.empty()) text += fmt::format("m_{}={} ", name, word_of(value));
  };
  if (invocation.folder != ".") text += fmt::format("start_in {}; ", word_of(invocation.folder));
  if (own_files) {
    text += fmt::format("write_to {} {}; ", word_of(invocation.output.path), word_of(invocation.errors.path));
  }
  set("input", invocation.input);
  set("log", invocation.event_log);
  if (invocation.retries > 0) set("retries", std::to_string(invocation.retries));
  if (const auto& sandbox = invocation.sandbox) {
    text += fmt::format("m_sandbox=true m_keeps_paths={} m_inputs={} m_renamed={} ", sandbox->keeps_paths,
                        array_of(sandbox->inputs), array_of(sandbox->renamed));
    if (sandbox->outputs)
      text += fmt::format("m_lists_outputs=true m_outputs={} ", array_of(*sandbox->outputs));
  }
  return text + "m_command=" + array_of(invocation.command);
}

std::string variables_of(const Invocation& invocation) {
  std::vector<Pattern> assignments;
  std::ranges::transform(invocation.variables, std::back_inserter(assignments),
                         [](const Assignment& each) { return each.name + "=" + each.value; });
  return "m_variables=" + array_of(assignments);
}

/// A function that describes the task that runs. Its branches halve the invocations, since bash parses a long
/// chain of them recursively.
std::string branches(std::span<const Invocation> invocations, bool own_files, bool own_variables) {
  if (invocations.size() == 1)
    return describe(invocations[0], own_files) + (own_variables ? "; " + variables_of(invocations[0]) : "");
  const auto half = invocations.size() / 2;
  return fmt::format("if ((m_task<={})); then\n{}\nelse\n{}\nfi", invocations[half - 1].last_task,
                     branches(invocations.first(half), own_files, own_variables),
                     branches(invocations.subspan(half), own_files, own_variables));
}

}  // namespace

std::string here_document(const std::string& text) {
  auto end_mark = "END_" + digest(text);
  while (text.contains(end_mark)) end_mark = "END_" + digest(fmt::format("{}{}", end_mark, text));
  return fmt::format("<<'{0}'\n{1}{2}{0}", end_mark, text, text.ends_with('\n') ? "" : "\n");
}

JobFiles files_of(const JobRequest& request) {
  const auto& first = request.invocations.front();
  const bool alike = std::ranges::all_of(request.invocations, [&](const Invocation& invocation) {
    return invocation.output == first.output && invocation.errors == first.errors;
  });
  const auto kept = [&](const Stream& stream, const char* ending) {
    if (alike && !stream.path.empty()) return stream;
    return Stream{.path = blank(Blank::home) + "/.muster/output/" + blank(Blank::job) +
                          (request.array.empty() ? "" : "_" + blank(Blank::task)) + ending};
  };
  return {kept(first.output, ".out"), kept(first.errors, ".err"), alike && first.joined, !alike};
}

std::string wrapper(const Submission& submission, std::string_view own) {
  const auto& request = submission.request;
  const auto& first = request.invocations.front();
  const auto files = files_of(request);
  Strings layout;
  for (const auto& run : request.layout) layout.push_back(fmt::format("{}(x{})", run.processes, run.nodes));
  const bool own_variables = std::ranges::any_of(
      request.invocations, [&](const auto& invocation) { return invocation.variables != first.variables; });
  auto text = render(embedded::wrapper_sh,
                     {{"own", std::string(own)},
                      {"script", here_document(submission.script)},
                      {"layout", shell_quote(fmt::format("{}", fmt::join(layout, ",")))},
                      {"gpus", std::to_string(request.needs.gpus_a_node > 0 ? request.needs.gpus_a_node
                                                                            : request.needs.gpus)},
                      {"replaced", fmt::format("{} {}", files.output.replaces ? "1" : "",
                                               files.errors.replaces && !files.joined ? "2" : "")},
                      {"sandbox", std::string(embedded::sandbox_sh)},
                      {"task", branches(request.invocations, files.are_links, own_variables) + "\n" +
                                   (own_variables ? "" : variables_of(first))}});
  if (text.size() > script_limit) {
    throw input_error(
        fmt::format("the script and what its tasks run come to more than {}, the most that a job may be",
                    format_bytes(script_limit)),
        "Queue fewer jobs from one file, or tell them apart by their number alone.");
  }
  return text;
}

}  // namespace muster::schedulers
