#include "schedulers/gridengine/history.h"

#include <fmt/format.h>

#include <algorithm>

#include "schedulers/gridengine/paths.h"

namespace muster::gridengine {
namespace {

constexpr std::size_t piece_size = 8 * mebibyte;
/// Grid Engine's codes for a job that a signal ended, and one that its master ended for its time limit.
constexpr int signalled = 100, over_limit = 37;

/// Some of those from `offset` on, which it moves past them.
std::vector<Record> read_records(std::int64_t& offset) {
  const auto text = read_users_file(paths::accounting(), offset, piece_size);
  std::string_view rest = text;
  auto records = take_records(rest);
  offset += std::ssize(text) - std::ssize(rest);
  return records;
}

}  // namespace

std::optional<Ticket> read_ticket(const std::string& owner, std::int64_t number) {
  return parse_ticket(
      read_users_file(os::Path("/home") / owner / paths::tickets / std::to_string(number), 0, script_limit));
}

void History::send_mail(const JobReport& job, const Ticket& ticket, const std::string& what) {
  mail_.push_back(
      {.subject = "job " + job.label,
       .message = printable(fmt::format("Job {} ({}) {}", job.label, job.name, what)),
       .recipient = ticket.mail.to.empty() ? job.owner : fmt::format("{}", fmt::join(ticket.mail.to, ","))});
}

void History::note(const Listing& listing, std::vector<JobReport>& queue,
                   const std::map<std::int64_t, Ticket>& tickets) {
  std::set<std::string> ended;
  for (auto records = read_records(read_); !records.empty(); records = read_records(read_)) {
    for (const auto& record : records) {
      const auto key = key_of(record.number, record.task);
      if (record.was_requeued()) {
        restarts_[key] += 1;
        continue;
      }
      restarts_.erase(key);
      if (has_looked_ || tickets.contains(record.number)) ended.insert(key);
    }
  }
  // A job that has its record may be listed for a moment yet.
  just_ended_.insert_range(ended);
  record_cancellations(listing, just_ended_);
  std::set<std::string> keys;
  for (auto& job : queue) {
    keys.insert(job.key);
    if (restarts_.contains(job.key)) job.restarts = restarts_.at(job.key);
    if (job.state != JobState::running && job.state != JobState::finishing) continue;
    const auto ticket = tickets.find(parse_integer(job.batch).value_or(0));
    if (has_looked_ && !attempts_.contains(job.key) && job.label == job.batch && ticket != tickets.end() &&
        ticket->second.mail.at_start)
      send_mail(job, ticket->second, "has started");
    attempts_[job.key] = job;
  }
  std::erase_if(just_ended_, [&](const auto& key) { return !keys.contains(key) && !ended.contains(key); });
  last_ = listing;
  listed_ = std::move(keys);
  has_looked_ = true;
}

void History::record_cancellations(const Listing& listing, const std::set<std::string>& ended) {
  std::map<std::int64_t, std::set<int>> present;
  for (const auto& entry : listing.entries) present[entry.number].insert_range(entry.tasks);
  std::string text;
  std::map<std::int64_t, std::pair<Record, std::vector<int>>> rests;
  for (const auto& entry : last_.entries) {
    for (const int task : entry.tasks) {
      if (present[entry.number].contains(task) || ended.contains(key_of(entry.number, task))) continue;
      Record record{.number = entry.number,
                    .owner = entry.owner,
                    .name = entry.name,
                    .submitted = entry.time,
                    .finished = wall_time()};
      if (task > 0 && !listed_.contains(key_of(entry.number, task))) {
        rests.try_emplace(entry.number, record, std::vector<int>{}).first->second.second.push_back(task);
        continue;
      }
      record.task = task;
      text += cancellation_line(record);
    }
  }
  for (auto& [number, rest] : rests) {
    auto& [record, tasks] = rest;
    // The array's own key is still in use while any of its tasks waits.
    if (std::ranges::any_of(listing.entries, [&](const Entry& each) {
          return each.number == number && each.hosts.empty() && !each.has("R");
        })) {
      for (const int task : tasks) {
        record.task = task;
        text += cancellation_line(record);
      }
      continue;
    }
    std::ranges::sort(tasks);
    record.rest = compress_tasks(tasks, 0);
    text += cancellation_line(record);
  }
  if (!text.empty())
    master_.output_of({"dd", "of=" + paths::accounting().string(), "oflag=append", "conv=notrunc", "bs=64M",
                       "iflag=fullblock"},
                      text);
}

JobReport History::ending_of(const Record& record, const Ticket& ticket) const {
  auto job = report_of(record.number, record.task, ticket, record.host);
  if (job.name.empty()) job.name = record.name;
  job.owner = record.owner;
  job.finished = record.finished > Time{} ? record.finished : wall_time();
  job.submitted = record.submitted > Time{} ? record.submitted : *job.finished;
  job.cpus = record.slots;
  job.state = JobState::cancelled;
  if (const auto tasks = expand_tasks(record.rest); !tasks.empty()) {
    job.label = fmt::format("{}_[{}]", job.batch, compress_tasks(tasks, ticket.shift));
    job.tasks = static_cast<int>(tasks.size());
  }
  const bool lost = lost_.contains(job.key) || (record.was_requeued() && record.status == 0);
  if (record.host.empty() && !lost) return job;

  if (!record.host.empty()) job.nodes = {record.host};
  if (record.started > Time{}) job.started = record.started;
  const auto seen = attempts_.find(job.key);
  if (seen != attempts_.end() &&
      (record.host.empty() || std::ranges::contains(seen->second.nodes, record.host))) {
    std::tie(job.nodes, job.memory, job.restarts, job.cpus) =
        std::tie(seen->second.nodes, seen->second.memory, seen->second.restarts, seen->second.cpus);
    if (!job.started) job.started = seen->second.started;
  }
  if (lost) {
    job.state = JobState::node_lost;
  } else if (record.failure == over_limit ||
             (record.failure == signalled && ticket.time_limit && job.started &&
              *job.finished - *job.started >= *ticket.time_limit)) {
    job.state = JobState::timeout;
  } else if (record.failure == 0) {
    job.state = record.status == 0 ? JobState::completed : JobState::failed;
    job.exit_code = record.status;
  } else if (record.failure != signalled && !record.was_requeued()) {
    job.state = JobState::failed;
    job.detail = fmt::format("Grid Engine could not run it, which `qacct -j {}` explains", job.batch);
  }
  return job;
}

Scheduler::Endings History::endings(const std::string& cursor) {
  auto offset = parse_integer(cursor).value_or(0);
  // What is before the cursor has been stored.
  std::erase_if(reported_, [&](const auto& entry) {
    if (entry.first > offset) return false;
    lost_.erase(entry.second);
    if (!listed_.contains(entry.second)) attempts_.erase(entry.second);
    return true;
  });
  const auto told = reported_.empty() ? offset : reported_.back().first;
  const bool is_news = told == offset;
  Scheduler::Endings all;
  std::map<std::int64_t, Ticket> tickets;
  for (const auto& record : read_records(offset)) {
    if (!tickets.contains(record.number))
      tickets[record.number] = read_ticket(master_.owner(), record.number).value_or(Ticket{});
    const auto& ticket = tickets[record.number];
    const auto& job = all.attempts.emplace_back(ending_of(record, ticket));
    reported_.emplace_back(offset, job.key);
    const bool wanted = ticket.mail.at_end || (ticket.mail.at_failure && job.state != JobState::completed);
    if (is_news && wanted && record.task == 0 && !record.was_requeued())
      send_mail(job, ticket, "has ended: " + name_of(job.state));
  }
  all.cursor = std::to_string(offset);
  return all;
}

}  // namespace muster::gridengine
