#include "jobscript/htcondor_macros.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace muster::jobscript {
namespace {

constexpr int depth_limit = 32;
constexpr std::size_t expansion_limit = 64U << 20;
/// What each step counts for, so that many empty values are bounded too.
constexpr std::size_t step_cost = 16;

/// The index of the ) that closes the ( at `open`.
std::size_t closing(std::string_view text, std::size_t open) {
  int depth = 0;
  for (auto at = open; at < text.size(); ++at) {
    depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
    if (depth == 0) return at;
  }
  throw input_error("a $( is left open");
}

/// $Fp, $Fn and $Fx: the folder, the name and the extension.
Pattern parts_of_path(std::string_view letters, const Pattern& path) {
  const auto name = path.rfind('/') + 1;
  const auto dot = path.rfind('.');
  const auto extension = dot == Pattern::npos || dot <= name ? path.size() : dot;
  return (contains(letters, "p") ? path.substr(0, name) : "") +
         (contains(letters, "n") ? path.substr(name, extension - name) : "") +
         (contains(letters, "x") ? path.substr(extension) : "");
}

}  // namespace

void Macros::charge(std::size_t bytes) {
  spent_ += bytes + step_cost;
  if (spent_ > expansion_limit) {
    throw input_error(fmt::format("the file's macros expand to more than {}", format_bytes(expansion_limit)),
                      "Queue fewer jobs from one file.");
  }
}

void Macros::define(std::string_view name, Said said) {
  auto& macro = all[lower(name)];
  const auto own = "$(" + lower(name) + ")";
  const auto text = lower(said.text);
  std::string value;
  std::size_t from = 0;
  for (auto at = text.find(own); at != std::string::npos; at = text.find(own, from)) {
    charge(macro.said.text.size());
    value += said.text.substr(from, at - from) + macro.said.text;
    from = at + own.size();
  }
  charge(said.text.size());
  macro.said = {std::move(said.source), value + said.text.substr(from)};
}

Pattern Macros::expand(std::string_view text, int depth, bool in_digits) {
  if (depth > depth_limit) throw input_error("its macros refer to one another without end");
  charge(text.size());
  Pattern result;
  for (auto at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    result += text.substr(0, at);
    text.remove_prefix(at + 1);
    if (text.starts_with("$(")) Draft::cannot_honour("$$() needs HTCondor's description of a machine");
    const auto open = static_cast<std::size_t>(
        std::ranges::find_if(text, [](unsigned char c) { return std::isalpha(c) == 0 && c != '_'; }) -
        text.begin());
    if (open == text.size() || text[open] != '(') {
      result += '$';
      continue;
    }
    const auto end = closing(text, open);
    const auto inside = text.substr(open + 1, end - open - 1);
    const auto value =
        open == 0 ? value_of(inside, depth + 1, in_digits) : call(text.substr(0, open), inside, depth + 1);
    charge(value.size());
    result += value;
    text.remove_prefix(end + 1);
  }
  return result += text;
}

Pattern Macros::value_of(std::string_view reference, int depth, bool in_digits) {
  const auto [written, fallback] = cut(reference, ':');
  const auto name = lower(contains(written, "$") ? expand(written, depth, true) : Pattern(written));
  if (const auto found = all.find(name); found != all.end()) {
    found->second.used = true;
    return expand(found->second.said.text, depth, in_digits);
  }
  if (name == "cluster" || name == "clusterid") return blank(Blank::job);
  if (name == "process" || name == "procid") {
    differs_by_step |= in_digits;
    return position.is_array && !in_digits ? blank(Blank::task) : std::to_string(position.process);
  }
  if (name == "jobid") return blank(Blank::job) + "." + value_of("process", depth, in_digits);
  if (name == "itemindex" || name == "row") return std::to_string(position.item);
  if (name == "dollar") return "$";
  if (name == "step") {
    differs_by_step = true;
    return std::to_string(position.step);
  }
  if (contains(reference, ":")) return expand(fallback, depth, in_digits);
  throw input_error(
      fmt::format("nothing defines the macro {}", in_quotes(written)),
      "Define it in the file, or give NAME=VALUE after the file's name. For an empty value, write $(NAME:).");
}

Pattern Macros::call(std::string_view function, std::string_view argument, int depth) {
  static const std::map<std::string_view, Blank> variables{
      {"HOME", Blank::home}, {"USER", Blank::user}, {"LOGNAME", Blank::user}, {"PWD", Blank::submit_folder}};
  if (function == "ENV" && variables.contains(argument)) return blank(variables.at(argument));
  if (function == "BASENAME") function = "Fnx";
  if (function == "DIRNAME") function = "Fp";
  if (function.size() > 1 && function[0] == 'F' &&
      function.find_first_not_of("pnx", 1) == std::string_view::npos)
    return parts_of_path(function, value_of(argument, depth, false));
  if (function != "INT") {
    Draft::cannot_honour(
        fmt::format("muster does not work out {}", in_quotes(fmt::format("${}({})", function, argument))),
        "Write the value itself.");
  }
  const auto [name, format] = cut(argument, ',');
  const auto text = is_variable_name(name) ? value_of(name, depth, true) : expand(name, depth, true);
  const auto number = arithmetic(text);
  if (!number) not_valid(text, "a sum or a product of whole numbers");
  if (format.empty() || format == "%d") return std::to_string(*number);
  if (!format.starts_with("%0") || !format.ends_with('d')) not_valid(format, "a format such as %d or %04d");
  return fmt::format("{:0{}}", *number, count_of(format.substr(2, format.size() - 3), 1, 20));
}

std::optional<std::int64_t> arithmetic(std::string_view text) {
  std::int64_t sum = 0;
  for (const auto added : split(text, "+")) {
    bool first = true;
    for (const auto term : split(added, "-")) {
      std::int64_t product = std::exchange(first, false) ? 1 : -1;
      for (const auto factor : split(term, "*")) {
        const auto number = parse_integer(trim(factor));
        if (!number || __builtin_mul_overflow(product, *number, &product)) return std::nullopt;
      }
      if (__builtin_add_overflow(sum, product, &sum)) return std::nullopt;
    }
  }
  return sum;
}

Strings quoted_words(std::string_view text) {
  if (text.size() < 2 || !text.ends_with('"')) throw input_error("a quote is left open");
  text = text.substr(1, text.size() - 2);
  Strings words;
  bool quoted = false, in_word = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool doubled = at + 1 < text.size() && text[at + 1] == c;
    const bool space = !quoted && (c == ' ' || c == '\t');
    if (!space && !in_word) words.emplace_back();
    in_word = !space;
    if (c == '"' && !doubled) throw input_error("a double quote inside must be written twice");
    if (c == '"' || (c == '\'' && quoted && doubled)) {
      words.back() += text[++at];
    } else if (c == '\'') {
      quoted = !quoted;
    } else if (!space) {
      words.back() += c;
    }
  }
  if (quoted) throw input_error("a quote is left open");
  return words;
}

}  // namespace muster::jobscript
