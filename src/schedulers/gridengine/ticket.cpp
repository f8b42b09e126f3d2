#include "schedulers/gridengine/ticket.h"

#include <fmt/format.h>

#include <algorithm>

#include "os/file.h"

namespace muster::gridengine {
namespace {

Strings comma_separated(std::string_view text) {
  const auto parts = split(text, ",");
  Strings words(parts.begin(), parts.end());
  std::erase(words, "");
  return words;
}

}  // namespace

Strings ticket_fields(const Ticket& ticket) {
  const auto& mail = ticket.mail;
  return {std::to_string(ticket.shift),
          ticket.name,
          std::to_string(ticket.throttle),
          std::to_string(ticket.time_limit.value_or(0s) / 1s),
          fmt::format("{}{}{}{}{}{}", ticket.held ? "h" : "", ticket.restartable ? "r" : "",
                      ticket.has_input ? "i" : "", mail.at_start ? "b" : "", mail.at_end ? "e" : "",
                      mail.at_failure ? "f" : ""),
          fmt::format("{}", fmt::join(mail.to, ",")),
          ticket.staging};
}

std::optional<Ticket> parse_ticket(std::string_view text) {
  const auto fields = split(text, std::string_view("\0", 1));
  if (fields.size() != 13) return std::nullopt;
  const auto number = [&](std::size_t at, std::int64_t most) {
    return std::clamp<std::int64_t>(parse_integer(fields[at]).value_or(0), 0, most);
  };
  const auto has = [&](char letter) { return fields[4].contains(letter); };
  Ticket ticket{.shift = static_cast<int>(number(0, 1)),
                .name = std::string(fields[1]),
                .throttle = static_cast<int>(number(2, INT32_MAX)),
                .held = has('h'),
                .restartable = has('r'),
                .staging = std::string(fields[6]),
                .has_input = has('i'),
                .folder = std::string(fields[7]),
                .output = std::string(fields[8]),
                .errors = std::string(fields[9]),
                .begin = Time(std::chrono::seconds(number(10, UINT32_MAX))),
                .after = comma_separated(fields[11])};
  ticket.mail = {comma_separated(fields[5]), has('b'), has('e'), has('f')};
  if (const auto limit = number(3, INT32_MAX); limit > 0) ticket.time_limit = std::chrono::seconds(limit);
  return ticket;
}

std::string key_of(std::int64_t number, int task) {
  return task > 0 ? fmt::format("{}.{}", number, task) : std::to_string(number);
}

JobReport report_of(std::int64_t number, int task, const Ticket& ticket, const std::string& first_node) {
  const auto batch = std::to_string(number), index = std::to_string(task > 0 ? task - ticket.shift : 0);
  const auto file = [&](std::string_view pattern) {
    Strings parts;
    for (const auto part : split(pattern, "%%")) {
      const auto with_job = replaced(replaced(part, "%A", batch), "%j", batch);
      parts.push_back(
          replaced(replaced(with_job, "%a", index), "%N", first_node.empty() ? "%N" : first_node));
    }
    return os::Path(fmt::format("{}", fmt::join(parts, "%"))).lexically_normal().string();
  };
  return {.key = key_of(number, task),
          .label = task > 0 ? fmt::format("{}_{}", batch, index) : batch,
          .batch = batch,
          .name = ticket.name,
          .time_limit = ticket.time_limit,
          .folder = ticket.folder,
          .output = file(ticket.output),
          .errors = ticket.errors == ticket.output ? "" : file(ticket.errors),
          .restartable = ticket.restartable,
          .staging = ticket.staging.empty() ? "" : batch};
}

std::vector<int> expand_tasks(std::string_view text) {
  constexpr std::int64_t most = 1'000'000;
  std::vector<int> tasks;
  for (const auto range : split(text, ",")) {
    const auto stepped = split(range, ":"), ends = split(stepped[0], "-");
    const auto first = parse_integer(ends.front()).value_or(-1),
               last = parse_integer(ends.back()).value_or(-1);
    const auto step = stepped.size() > 1 ? parse_integer(stepped[1]).value_or(0) : 1;
    if (first < 0 || last < first || last >= INT32_MAX || step < 1 || step > INT32_MAX ||
        std::ssize(tasks) + (last - first) / step > most)
      return {};
    for (auto task = first; task <= last; task += step) tasks.push_back(static_cast<int>(task));
  }
  return tasks;
}

std::string compress_tasks(const std::vector<int>& tasks, int shift) {
  Strings ranges;
  for (std::size_t first = 0, last = 0; first < tasks.size(); first = ++last) {
    const int step = first + 1 < tasks.size() ? tasks[first + 1] - tasks[first] : 1;
    while (last + 1 < tasks.size() && tasks[last + 1] - tasks[last] == step) last += 1;
    auto& range = ranges.emplace_back(std::to_string(tasks[first] - shift));
    if (last > first)
      range += fmt::format("-{}{}", tasks[last] - shift, step > 1 ? fmt::format(":{}", step) : "");
  }
  return fmt::format("{}", fmt::join(ranges, ","));
}

}  // namespace muster::gridengine
