#include "jobscript/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace muster::jobscript {
namespace {

constexpr std::size_t directive_bytes_limit = 1U << 20;
/// More than a message quotes, and few enough to copy for each item of a list.
constexpr std::size_t shown_bytes = 100;

class OptionReader {
 public:
  OptionReader(Draft& draft, const Rules& rules, const std::function<void(std::string_view)>& before)
      : draft_(draft), before_(before) {
    for (const auto& rule : rules) {
      for (const auto name : split(rule.names, " ")) rules_.emplace(name, &rule);
    }
  }

  void read(const Strings& words) {
    for (std::size_t next = 0; next < words.size();) {
      std::string_view word = words[next++];
      draft_.source.words = word.substr(0, shown_bytes);
      if (word.starts_with("--") || rules_.contains(word) || draft_.request.dialect == Dialect::gridengine) {
        const auto equals = word.starts_with("--") ? word.find('=') : std::string_view::npos;
        take(full_name(word.substr(0, equals)),
             equals == std::string_view::npos ? std::nullopt : std::optional(word.substr(equals + 1)), words,
             next);
        continue;
      }
      // Letters, of which the first that takes a value has the rest: -Vlnodes=2.
      if (word.size() < 2 || word[0] != '-') unknown(word);
      for (auto letters = word.substr(1); !letters.empty();) {
        const auto rule = rules_.find(std::string{'-', letters[0]});
        if (rule == rules_.end()) unknown(word);
        letters.remove_prefix(1);
        const bool has_value = rule->second->takes != 0 && !letters.empty();
        take(rule->first, has_value ? std::optional(std::exchange(letters, {})) : std::nullopt, words, next);
      }
    }
  }

 private:
  [[noreturn]] void unknown(std::string_view word) const {
    if (!word.starts_with('-')) {
      const bool ascii = std::ranges::all_of(word, [](unsigned char c) { return c < 0x80; });
      throw input_error("this is neither an option nor an option's value",
                        ascii ? "Put a value that has spaces in quotes, and a # before a comment."
                              : "It holds a word processor's dash, quote or space. Type it again.");
    }
    Strings known;
    for (const auto& [name, rule] : rules_) known.emplace_back(name);
    const auto hint = word.size() > 3 ? suggest(word, known) : "";
    throw input_error(
        fmt::format("muster knows no such option in {} lines", prefix_of(draft_.request.dialect)),
        hint.starts_with("Did") ? hint : "Correct it, or remove it.");
  }

  /// A long option may be cut short, as long as only one begins so.
  std::string_view full_name(std::string_view word) const {
    const auto found = rules_.lower_bound(word);
    const auto begins = [&](auto entry) { return entry != rules_.end() && entry->first.starts_with(word); };
    if (!begins(found) || (found->first != word && (!word.starts_with("--") || begins(std::next(found)))))
      unknown(word);
    return found->first;
  }

  void take(std::string_view name, std::optional<std::string_view> joined, const Strings& words,
            std::size_t& next) {
    const auto& rule = *rules_.at(name);
    if (joined && rule.takes == 0) throw input_error("this option takes no value");
    std::string value(joined.value_or(""));
    // A list may go on after a comma and a space.
    const auto goes_on = [&] {
      return value.ends_with(',') && next < words.size() && !words[next].starts_with('-');
    };
    for (int wanted = rule.takes - (joined ? 1 : 0); wanted > 0 || goes_on(); --wanted) {
      if (next == words.size() || rules_.contains(words[next]))
        throw input_error("its value is missing", "Give it one, or remove it.");
      value += (value.empty() || wanted <= 0 ? "" : " ") + words[next];
      if (draft_.source.words.size() < shown_bytes)
        draft_.source.words += " " + words[next].substr(0, shown_bytes);
      next += 1;
    }
    if (before_) before_(name);
    rule.apply(value);
  }

  Draft& draft_;
  const std::function<void(std::string_view)>& before_;
  std::map<std::string_view, const Rule*, std::less<>> rules_;
};

/// Why the script's own scheduler would not read this line; empty if it would.
std::string why_ignored(const Line& line, Dialect dialect) {
  const bool anywhere = dialect == Dialect::gridengine || dialect == Dialect::lsf;
  const bool may_indent = dialect == Dialect::pbs || dialect == Dialect::lsf;
  if (line.quoted) return "it is in a here-document, and so is for the job that this one writes";
  if (line.dialect != dialect) return fmt::format("this script is read by its {} lines", prefix_of(dialect));
  if (line.form == Line::Form::other_case || (line.form == Line::Form::spaced && dialect != Dialect::lsf))
    return fmt::format("only a line that begins exactly with {} is a directive", prefix_of(dialect));
  if (line.form == Line::Form::indented && !may_indent)
    return "a directive that is indented is only a comment";
  if (line.late && !anywhere) return "directives end at the first command";
  return {};
}

}  // namespace

Rule aside(Draft& draft, std::string_view names, int takes, std::string_view why) {
  return {names, takes, [&draft, why](const std::string&) { draft.set_aside(why); }};
}

Rule for_later(Draft& draft, std::string_view names, Said& said) {
  return {names, 1, [&draft, &said](const std::string& value) { said = {draft.source, value}; }};
}

Rule refused(std::string_view names, int takes, std::string_view why, std::string remedy) {
  return {names, takes,
          [why, advice = std::move(remedy)](const std::string&) { Draft::cannot_honour(why, advice); }};
}

void apply_directives(Draft& draft, const Rules& rules, const std::function<void(std::string_view)>& before) {
  OptionReader reader(draft, rules, before);
  const auto dialect = draft.request.dialect;
  const auto& lines = draft.script.lines;
  std::size_t bytes = 0;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (!line->dialect) continue;
    draft.at({line->number, std::string(trim(line->text))}, [&] {
      if (const auto why = why_ignored(*line, dialect); !why.empty()) return draft.note("ignored, as " + why);
      if (line->late) draft.note("this is after the first command, and counts all the same");
      if (line->form == Line::Form::spaced) draft.note("this counts, although there is a space after the #");
      std::string text(line->rest);
      const bool continues = dialect == Dialect::pbs || dialect == Dialect::lsf;
      while (continues && text.ends_with('\\') && std::next(line) != lines.end() &&
             std::next(line)->number == line->number + 1) {
        text.pop_back();
        ++line;
        const auto more = line->dialect == dialect ? line->rest : line->text;
        text += more.substr(0, more.find_last_not_of(" \t") + 1);
      }
      bytes += text.size() + 1;
      if (bytes > directive_bytes_limit)
        throw input_error(
            fmt::format("the directives are longer than {}", format_bytes(directive_bytes_limit)));
      reader.read(directive_words(text, dialect));
    });
  }
  draft.at({}, [&] { reader.read(draft.options); });
}

}  // namespace muster::jobscript
