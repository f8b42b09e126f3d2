#include "jobscript/htcondor_queue.h"

#include <fmt/format.h>

#include <algorithm>

#include "jobscript/htcondor_macros.h"

namespace muster::jobscript {
namespace {

constexpr std::size_t queue_name_limit = 64;
constexpr std::size_t wildcard_limit = 64;

std::string looked_up(const Setting& setting, Lookup what, const std::string& name) {
  const auto found =
      setting.look_up && !contains(name, std::string(1, '\0')) ? setting.look_up(what, name) : std::nullopt;
  if (!found) {
    throw input_error(fmt::format("{} cannot be read in the submit folder", in_quotes(shown(name))),
                      "That is this folder for `muster run` and `muster inspect`, and your cluster home for "
                      "`muster submit`.");
  }
  return trim(*found).empty() ? "" : plain_text(*found, name);
}

/// The last name gets all that is left of the row.
Strings values_of(std::string_view row, std::size_t count) {
  Strings values;
  while (values.size() + 1 < count) {
    values.emplace_back(row.substr(0, row.find_first_of(", \t")));
    row = trim(row.substr(values.back().size()));
    if (row.starts_with(',')) row = trim(row.substr(1));
  }
  values.emplace_back(row);
  return values;
}

Strings matches_of(std::string_view list, const Setting& setting) {
  auto wildcards = pieces(list, ", \t\n");
  auto kind = Lookup::names;
  if (!wildcards.empty() && among(lower(wildcards[0]), "files dirs")) {
    kind = lower(wildcards[0]) == "files" ? Lookup::files : Lookup::folders;
    wildcards.erase(wildcards.begin());
  }
  if (wildcards.size() > wildcard_limit)
    throw input_error(fmt::format("it has more than {} wildcards", wildcard_limit));
  Strings names;
  for (const auto& wildcard : wildcards)
    std::ranges::move(pieces(looked_up(setting, kind, wildcard), "\n"), std::back_inserter(names));
  return names;
}

Strings rows_of(std::string_view keyword, std::string_view list, const Setting& setting) {
  if (list.starts_with('['))
    Draft::cannot_honour("slices of a list are not read", "List only the items that you want.");
  if (list.ends_with('|'))
    Draft::cannot_honour("muster runs no command to read a file",
                         "Save the command's output, and queue from that.");
  const bool inline_list = list.starts_with('(');
  if (inline_list && !list.ends_with(')')) throw input_error("its list is not closed");
  if (inline_list) list = list.substr(1, list.size() - 2);
  if (keyword == "matching") return matches_of(list, setting);
  if (keyword == "in") return pieces(list, ", \t\n");
  return pieces(inline_list ? std::string(list) : looked_up(setting, Lookup::lines_of, std::string(list)),
                "\n");
}

}  // namespace

Queue read_queue(std::string_view text, const Setting& setting) {
  Queue queue;
  std::string count, keyword;
  while (keyword.empty() && !(text = trim(text)).empty()) {
    const auto word = text.substr(0, std::max<std::size_t>(text.find_first_of(", \t(["), 1));
    text.remove_prefix(word.size());
    if (among(lower(word), "in from matching")) {
      keyword = lower(word);
    } else if (is_variable_name(word)) {
      queue.names.emplace_back(word);
    } else if (word != ",") {
      count += fmt::format(" {}", word);
    }
  }
  if (!count.empty()) {
    const auto number = arithmetic(count);
    queue.count = count_of(number ? std::to_string(*number) : std::string(trim(count)), 0, task_limit);
  }
  if (keyword.empty()) {
    if (!queue.names.empty())
      not_valid(queue.names[0], "a number of jobs, and no `in`, `from` or `matching` follows");
    queue.items.emplace_back();
    return queue;
  }
  if (queue.names.empty()) queue.names = {"item"};
  if (queue.names.size() > (keyword == "from" ? queue_name_limit : 1))
    throw input_error(
        fmt::format("`from` takes up to {} names, and `in` and `matching` take one", queue_name_limit));
  const auto rows = rows_of(keyword, trim(text), setting);
  if (rows.size() > task_limit) throw input_error(fmt::format("it has more than {} items", task_limit));
  for (const auto& row : rows) {
    if (!row.starts_with('#')) queue.items.push_back(values_of(row, queue.names.size()));
  }
  return queue;
}

}  // namespace muster::jobscript
