#include "jobscript/draft.h"

#include <fmt/format.h>

#include <algorithm>

namespace muster::jobscript {
namespace {

constexpr std::size_t note_limit = 100;
constexpr std::size_t name_limit = 1024;

std::string about(const Source& source, std::string_view text) {
  return source.words.empty() ? std::string(text) : fmt::format("{}: {}", in_quotes(source.words), text);
}

/// "c7g.4xlarge", but not "all.q" or "centos7.9".
bool is_shaped_like_type(std::string_view word) {
  const auto [family, size] = cut(word, '.');
  return family.find_first_of("0123456789") != std::string_view::npos &&
         (size.ends_with("large") || size.starts_with("metal") || among(size, "nano micro small medium"));
}

}  // namespace

std::string place(const std::string& file, int line) {
  return printable(file) + (line > 0 ? fmt::format(":{}", line) : "");
}

Draft::Draft(Dialect dialect, const Script& text, const Setting& given, const Strings& command_line)
    : script(text), setting(given), options(command_line), request{.dialect = dialect} {
  request.name = setting.file.substr(setting.file.rfind('/') + 1, name_limit);
}

void Draft::at(Source where, const std::function<void()>& step) {
  source = std::move(where);
  try {
    step();
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::input) throw;
    throw input_error(place(setting.file, source.line) + ": " + about(source, error.what()), error.remedy());
  }
  source = {};
}

void Draft::note(const std::string& text) {
  Note note{source.line, about(source, text)};
  if (notes_.size() < note_limit) {
    notes_.insert(std::move(note));
  } else {
    more_notes_ |= !notes_.contains(note);
  }
}

void Draft::set_aside(std::string_view why) { note(fmt::format("set aside, as {}", why)); }

void Draft::cannot_honour(std::string_view why, const std::string& remedy) {
  throw input_error(fmt::format("this cannot be honoured, as {}", why), remedy);
}

void Draft::check_filled(const Pattern& text) {
  if (text.find_first_of("$<{`") != Pattern::npos)
    note("this looks like a placeholder or a shell variable, but is taken as it is written");
}

bool Draft::has_feature(const std::string& word) const {
  return std::ranges::contains(setting.choices.features, word) ||
         (setting.choices.any_type && is_shaped_like_type(word));
}

bool Draft::want(const std::string& word) {
  auto& features = request.needs.features;
  if (has_feature(word)) {
    if (!std::ranges::contains(features, word)) features.push_back(word);
  } else if (word.starts_with("arch=") || !arch_of(word).empty()) {
    want_arch(word);
    return !arch_of(word).empty();
  } else {
    set_aside(fmt::format("no group has the name or feature {}", in_quotes(word)));
    return false;
  }
  return true;
}

void Draft::want_arch(const std::string& word) {
  if (const auto arch = arch_of(word); !arch.empty()) {
    request.needs.arch = arch;
    return;
  }
  for (const auto* other : {"ppc", "power", "sparc", "ia64", "s390", "riscv", "darwin"}) {
    if (contains(lower(word), other)) cannot_honour("machines are x86_64 or aarch64");
  }
  set_aside("it does not tell x86_64 from aarch64");
}

void Draft::want_queue(std::string_view queue) {
  const auto& groups = setting.choices.groups;
  if (!std::ranges::contains(groups, queue)) return set_aside("no group has that queue's name");
  std::erase_if(request.needs.features,
                [&](const auto& word) { return std::ranges::contains(groups, word); });
  want(std::string(queue));
}

void Draft::set_name(std::string_view name) {
  if (name.empty() || name.size() > name_limit)
    not_valid(name, fmt::format("a name of 1 to {} bytes", name_limit));
  request.name = name;
  check_filled(request.name);
}

void Draft::set_array(std::string_view text, int lowest) {
  const auto [ranges, throttle] = cut(text, '%');
  request.array = ranges_of(ranges, lowest);
  if (contains(text, "%")) request.throttle = count_of(throttle, 0);
}

void Draft::set_time_limit(Duration limit) {
  request.time_limit = limit > 0s ? std::optional(limit) : std::nullopt;
}

void Draft::set_variables(std::string_view list) {
  Strings items(1);
  char quote = 0;
  for (const char c : list) {
    if (quote != 0 ? c == quote : (c == '"' || c == '\'') && items.back().ends_with('=')) {
      quote = quote != 0 ? '\0' : c;
    } else if (c == ',' && quote == 0) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  if (quote != 0) throw input_error("a quote is left open");
  for (const auto& item : items) {
    if (trim(item).empty()) continue;
    const std::string name(cut(item, '=').first);
    if (!is_variable_name(name))
      not_valid(name, "a variable's name. A value with a comma needs quotes of its own");
    if (!contains(item, "=")) {
      request.inherited.push_back(name);
      continue;
    }
    if (source.line > 0) check_filled(item);
    invocation().variables.push_back({name, item.substr(item.find('=') + 1)});
  }
}

void Draft::set_mail_events(std::string_view letters) {
  if (letters.find_first_not_of("abefjnps, ") != std::string_view::npos)
    not_valid(letters, "made of the letters a, b, e and n");
  request.mail.at_start = contains(letters, "b");
  request.mail.at_end = contains(letters, "e");
  request.mail.at_failure = contains(letters, "a") || contains(letters, "f");
}

void Draft::run_script(Strings interpreter) {
  if (interpreter.empty()) interpreter = script.interpreter();
  if (interpreter.empty()) interpreter = {"/bin/bash"};
  auto& command = invocation().command;
  interpreter.push_back(blank(Blank::script));
  command.insert(command.begin(), interpreter.begin(), interpreter.end());
  command.insert(command.end(), setting.arguments.begin(), setting.arguments.end());
}

void Draft::add_variables(const std::vector<Assignment>& variables) {
  invocation().variables.insert(invocation().variables.begin(), variables.begin(), variables.end());
}

JobRequest Draft::finish() {
  if (!request.array.empty()) {
    std::vector<bool> taken(task_limit + 1);
    request.tasks = 0;
    for (const auto& range : request.array) {
      for (int index = range.first; index <= range.last; index += range.step) {
        request.tasks += taken[index] ? 0 : 1;
        taken[index] = true;
      }
    }
  }
  request.needs.at_once = request.throttle > 0 ? std::min(request.throttle, request.tasks) : request.tasks;
  request.notes.assign(notes_.begin(), notes_.end());
  if (more_notes_) request.notes.push_back({0, fmt::format("only {} of the notes are shown", note_limit)});
  return std::move(request);
}

}  // namespace muster::jobscript
