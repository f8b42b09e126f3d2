#include "jobscript/scanner.h"

#include <algorithm>
#include <array>
#include <map>

#include "jobscript/values.h"

namespace muster::jobscript {
namespace {

void recognise(Line& line) {
  const auto text = trim(line.text);
  if (!text.starts_with('#')) return;
  const auto after = trim(text.substr(1));
  for (const auto dialect : {Dialect::slurm, Dialect::pbs, Dialect::gridengine, Dialect::lsf}) {
    const auto word = prefix_of(dialect).substr(1);
    if (lower(after.substr(0, word.size())) != lower(word)) continue;
    const auto rest = after.substr(word.size());
    const auto form = !after.starts_with(word)          ? Line::Form::other_case
                      : after.size() + 1 != text.size() ? Line::Form::spaced
                      : !line.text.starts_with('#')     ? Line::Form::indented
                                                        : Line::Form::exact;
    // Comments begin like directives too: "#PBS_NUM_PPN=32", "#$HOME/bin/old", "# PBS settings". What is not
    // ASCII there is a word processor's dash or space, which must be refused and not passed over.
    const auto first = trim(rest).substr(0, 1);
    const bool option = first == "-" || (!first.empty() && static_cast<unsigned char>(first[0]) >= 0x80);
    const bool words = form == Line::Form::exact && dialect != Dialect::gridengine &&
                       (rest.starts_with(' ') || rest.starts_with('\t'));
    if (!option && !words) return;
    line.dialect = dialect;
    line.form = form;
    line.rest = rest;
  }
}

/// The word that ends the here-document that this command may begin.
std::string_view end_word(std::string_view command) {
  const auto at = command.find("<<");
  if (at == std::string_view::npos) return {};
  auto rest = command.substr(at + 2);
  rest.remove_prefix(std::min(rest.find_first_not_of("- \t'\"\\"), rest.size()));
  return rest.substr(0, rest.find_first_of(" \t'\"<>|&;)"));
}

}  // namespace

std::string_view prefix_of(Dialect dialect) {
  constexpr std::array prefixes{"#SBATCH", "#PBS", "#$", "#BSUB", ""};
  return prefixes.at(static_cast<std::size_t>(dialect));
}

Script::Script(std::string_view text) {
  // A shift in arithmetic looks like the start of a here-document, but has no line that would end it.
  std::map<std::string_view, int> last_seen;
  int number = 0;
  for (const auto row : split(text, "\n")) {
    number += 1;
    if (!trim(row).empty()) lines.push_back({.number = number, .text = row});
    if (const auto awaited = end_word(row); !awaited.empty()) last_seen.emplace(awaited, 0);
    if (const auto seen = last_seen.find(trim(row)); seen != last_seen.end()) seen->second = number;
  }
  std::string_view awaited;
  bool late = false, continued = false;
  for (auto& line : lines) {
    const auto bare = trim(line.text);
    line.late = late;
    line.quoted = !awaited.empty();
    recognise(line);
    if (line.quoted) {
      if (bare == awaited) awaited = {};
    } else if (!bare.starts_with('#') && !continued) {
      late = true;
      if (const auto word = end_word(bare); !word.empty() && last_seen[word] > line.number) awaited = word;
    }
    continued =
        (continued || line.dialect == Dialect::pbs || line.dialect == Dialect::lsf) && bare.ends_with('\\');
  }
}

std::optional<Dialect> Script::commonest(std::initializer_list<Dialect> among) const {
  std::optional<Dialect> best;
  std::array<std::ptrdiff_t, 3> most{};
  for (const auto dialect : among) {
    // Those that their own scheduler would pass over count last.
    const bool stops_early = dialect == Dialect::slurm || dialect == Dialect::pbs;
    const auto count = [&](Line::Form form, bool passed_over = false) {
      return std::ranges::count_if(lines, [&](const Line& line) {
        return line.dialect == dialect && line.form == form && !line.quoted &&
               (stops_early && line.late) == passed_over;
      });
    };
    const std::array score{
        count(Line::Form::exact),
        count(Line::Form::indented) + (dialect == Dialect::lsf ? count(Line::Form::spaced) : 0),
        count(Line::Form::exact, true) + count(Line::Form::indented, true)};
    if (score <= most) continue;
    most = score;
    best = dialect;
  }
  return best;
}

Strings Script::interpreter() const {
  if (lines.empty() || lines[0].number != 1 || !lines[0].text.starts_with("#!")) return {};
  const auto line = trim(lines[0].text.substr(2));
  const auto gap = std::min(line.find_first_of(" \t"), line.size());
  Strings words{std::string(line.substr(0, gap)), std::string(trim(line.substr(gap)))};
  std::erase(words, "");
  return words;
}

bool Script::mentions(std::string_view word) const {
  return std::ranges::any_of(lines, [&](const Line& line) {
    return !trim(line.text).starts_with('#') && contains(line.text, word);
  });
}

Strings directive_words(std::string_view text, Dialect dialect) {
  const bool comment_anywhere = dialect == Dialect::slurm || dialect == Dialect::gridengine;
  Strings words;
  char quote = 0;
  bool in_word = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0 && c == '#' && (comment_anywhere || !in_word)) break;
    const bool space = quote == 0 && (c == ' ' || c == '\t');
    if (!space && !in_word) words.emplace_back();
    in_word = !space;
    if (c == '\\' && at + 1 < text.size() && (quote == 0 || dialect == Dialect::slurm)) {
      words.back() += text[++at];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (!space) {
      words.back() += c;
    }
  }
  if (quote != 0) throw input_error("a quote is left open", "Close it on the same line.");
  return words;
}

}  // namespace muster::jobscript
