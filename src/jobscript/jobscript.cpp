#include "jobscript/jobscript.h"

#include <fmt/format.h>

#include <array>

#include "jobscript/dialects.h"
#include "model/job.h"

namespace muster::jobscript {

Choices choices_in(const std::vector<Group>& groups) {
  Choices choices;
  for (const auto& group : groups) {
    choices.groups.push_back(group.name);
    choices.features.push_back(group.name);
    if (!group.type.empty()) choices.features.push_back(group.type);
    choices.features.insert(choices.features.end(), group.features.begin(), group.features.end());
  }
  return choices;
}

std::string plain_text(std::string_view bytes, const std::string& file) {
  if (bytes.size() > script_limit) {
    throw input_error(fmt::format("{} is larger than {}, the most that a job script may be", printable(file),
                                  format_bytes(script_limit)),
                      "Keep data in files of its own.");
  }
  if (bytes.contains('\0')) {
    throw input_error(fmt::format("{} is not text", printable(file)),
                      "Save it as UTF-8. To run a program, submit a script that calls it.");
  }
  while (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  if (trim(bytes).empty()) throw input_error(fmt::format("{} is empty", printable(file)));
  auto rows = split(bytes, trim(bytes).contains('\n') ? "\n" : "\r");
  for (auto& row : rows) row = row.substr(0, row.find_last_not_of('\r') + 1);
  return fmt::format("{}", fmt::join(rows, "\n"));
}

JobRequest read_as(Dialect dialect, const Script& script, const Setting& setting, const Strings& options) {
  constexpr std::array readers{read_slurm, read_pbs, read_gridengine, read_lsf, read_htcondor};
  Draft draft(dialect, script, setting, options);
  readers.at(static_cast<std::size_t>(dialect))(draft);
  return draft.finish();
}

JobRequest read(std::string_view script, const Setting& setting) {
  const Script scanned(script);
  const auto dialect =
      is_submit_file(scanned)
          ? Dialect::htcondor
          : scanned.commonest({Dialect::slurm, Dialect::pbs, Dialect::gridengine, Dialect::lsf})
                .value_or(Dialect::slurm);
  return read_as(dialect, scanned, setting, {});
}

Strings notes_in_words(const JobRequest& request, const std::string& file) {
  Strings all;
  for (const auto& note : request.notes) all.push_back(place(file, note.line) + ": " + note.text);
  return all;
}

}  // namespace muster::jobscript
