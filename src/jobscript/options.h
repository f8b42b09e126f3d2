#pragma once

#include "jobscript/draft.h"

namespace muster::jobscript {

/// What some options of a dialect do. A dialect is mostly a table of these.
struct Rule {
  /// As getopt's optional arguments: only joined to the option.
  static constexpr int joined_only = -1;

  std::string_view names;  ///< with spaces between them
  int takes;               ///< words that follow it, which `apply` gets with spaces between them
  std::function<void(const std::string&)> apply;
};
using Rules = std::vector<Rule>;

/// For options that only mean something at another site.
Rule aside(Draft& draft, std::string_view names, int takes, std::string_view why);

Rule for_later(Draft& draft, std::string_view names, Said& said);

/// For options that change the result, and that muster cannot honour.
Rule refused(std::string_view names, int takes, std::string_view why, std::string remedy = "Remove it.");

/// Applies the directives that the draft's own scheduler would read, and then the command line. Notes those
/// that it would not. `before` is told each option's full name.
void apply_directives(Draft& draft, const Rules& rules,
                      const std::function<void(std::string_view)>& before = {});

/// How many words an option of a reader takes. Nothing if it has no such option.
template <class Reader, Dialect dialect>
std::optional<int> option_takes(std::string_view word) {
  static const auto takes = [] {
    const Script none("");
    const Setting setting;
    const Strings options;
    Draft draft(dialect, none, setting, options);
    std::map<std::string_view, int> all;
    for (const auto& rule : Reader(draft).rules()) {
      for (const auto name : split(rule.names, " ")) all.emplace(name, rule.takes);
    }
    return all;
  }();
  const auto found = takes.find(word);
  return found == takes.end() ? std::nullopt : std::optional(found->second);
}

inline constexpr std::string_view no_accounts = "muster has no accounts, projects or service levels";
inline constexpr std::string_view no_priorities = "jobs do not compete for machines here";
inline constexpr std::string_view other_hosts = "it names another cluster's machines";
inline constexpr std::string_view other_site = "it belongs to another site's set-up";
inline constexpr std::string_view not_enforced = "only memory and elapsed time are limited here";
inline constexpr std::string_view not_interactive = "a submitted job has no terminal";
inline constexpr const char* use_srun = "Run `srun --pty bash` in `muster shell`.";
inline constexpr const char* use_staging = "Use `#MUSTER stage-in` and `#MUSTER stage-out`.";

}  // namespace muster::jobscript
