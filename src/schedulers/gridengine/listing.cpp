#include "schedulers/gridengine/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ctime>
#include <pugixml.hpp>

#include "base/error.h"
#include "schedulers/gridengine/ticket.h"

namespace muster::gridengine {
namespace {

constexpr std::string_view no_host = "UNKNOWN", rest_prefix = "tasks=";

Time utc_time(const char* text) {
  std::tm parts{};
  return ::strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) == nullptr
             ? Time{}
             : Time(std::chrono::seconds(::timegm(&parts)));
}

/// A unit in lower case is a power of 1000.
Bytes memory_size(std::string_view text) {
  double size = 0;
  std::from_chars(text.begin(), text.end(), size);
  const auto unit = text.empty() ? std::string_view::npos : std::string_view("kKmMgGtT").find(text.back());
  for (std::size_t power = 0; unit != std::string_view::npos && power <= unit / 2; ++power)
    size *= unit % 2 == 0 ? 1000 : 1024;
  return size > 0 ? static_cast<Bytes>(std::min(size, 1e15)) : 0;
}

Demand demand_of(const pugi::xml_node& job) {
  const auto environment = job.child("requested_pe");
  Demand demand{.slots = std::max(environment.text().as_int(1), 1),
                .spreads = environment.attribute("name").value() == std::string_view("mpi")};
  for (const auto& request : job.children("hard_request")) {
    const std::string name = request.attribute("name").value(), value = request.text().get();
    if (name == "group") {
      for (const auto group : split(value, "|")) demand.groups.emplace_back(group);
    } else if (name == "memory") {
      demand.memory = memory_size(value);
    } else if (name == "exclusive") {
      demand.exclusive = lower(value) != "false" && value != "0";
    } else if (!name.starts_with("h_") && !name.starts_with("s_")) {
      demand.unknown = fmt::format("-l {}={}", name, value);
    }
  }
  for (const auto& queue : job.children("hard_req_queue")) {
    if (queue.text().get() != std::string_view("all.q"))
      demand.unknown = fmt::format("-q {}", queue.text().get());
  }
  return demand;
}

Entry entry_of(const pugi::xml_node& job) {
  const auto start = job.child("JAT_start_time");
  Entry entry{.number = job.child("JB_job_number").text().as_llong(),
              .tasks = expand_tasks(job.child("tasks").text().as_string("0")),
              .name = job.child_value("JB_name"),
              .owner = job.child_value("JB_owner"),
              .state = job.child_value("state"),
              .time = utc_time(start.empty() ? job.child_value("JB_submission_time") : start.text().get())};
  entry.demand = demand_of(job);
  for (const char* kind : {"predecessor_jobs", "ad_predecessor_jobs"}) {
    for (const auto& other : job.children(kind)) entry.predecessors.emplace_back(other.text().get());
  }
  return entry;
}

pugi::xml_document document_of(std::string_view xml) {
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size()) || !document.child("job_info"))
    throw unavailable("Grid Engine's listing of its jobs cannot be read");
  return document;
}

}  // namespace

Listing parse_listing(std::string_view xml) {
  const auto document = document_of(xml);
  const auto top = document.child("job_info");
  Listing listing;
  std::map<std::string, std::size_t> places;
  for (const auto& queue : top.child("queue_info").children("Queue-List")) {
    const std::string host(split(queue.child_value("name"), "@").back());
    if (host == "head") continue;
    listing.hosts[host] += queue.child_value("state");
    for (const auto& job : queue.children("job_list")) {
      auto entry = entry_of(job);
      if (entry.tasks.empty()) continue;
      const auto [place, is_new] =
          places.emplace(key_of(entry.number, entry.tasks[0]), listing.entries.size());
      if (is_new) listing.entries.push_back(std::move(entry));
      listing.entries[place->second].hosts[host] += job.child("slots").text().as_int(1);
    }
  }
  for (const auto& job : top.child("job_info").children("job_list")) {
    if (auto entry = entry_of(job); !entry.tasks.empty()) listing.entries.push_back(std::move(entry));
  }
  return listing;
}

std::map<std::string, std::string> parse_first_hosts(std::string_view xml) {
  const auto document = document_of(xml);
  std::map<std::string, std::string> hosts;
  for (const auto& job : document.child("job_info").child("queue_info").children("job_list")) {
    const auto key = key_of(job.child("JB_job_number").text().as_llong(), job.child("tasks").text().as_int());
    hosts[key] = split(job.child_value("queue_name"), "@").back();
  }
  return hosts;
}

std::map<std::int64_t, Restraint> parse_restraints(std::string_view xml) {
  // If a job has just ended, what it prints is not well formed.
  pugi::xml_document document;
  document.load_buffer(xml.data(), xml.size());
  std::map<std::int64_t, Restraint> restraints;
  for (const auto& job : document.child("detailed_job_info").child("djob_info").children()) {
    restraints[job.child("JB_job_number").text().as_llong()] = {
        Time(std::chrono::seconds(job.child("JB_execution_time").text().as_llong())),
        job.child("JB_ja_task_concurrency").text().as_int()};
  }
  return restraints;
}

std::vector<Record> take_records(std::string_view& text) {
  const auto whole = text.substr(0, text.rfind('\n') + 1);
  text.remove_prefix(whole.size());
  std::vector<Record> records;
  for (const auto line : lines(whole)) {
    const auto fields = split(line, ":");
    if (fields.size() < 36 || line.starts_with('#')) continue;
    const auto number = [&](std::size_t at) {
      return static_cast<int>(std::clamp<std::int64_t>(parse_integer(fields[at]).value_or(0), 0, INT32_MAX));
    };
    const auto time = [&](std::size_t at) {
      return Time(std::chrono::seconds(
          std::clamp<std::int64_t>(parse_integer(fields[at]).value_or(0), 0, UINT32_MAX)));
    };
    records.push_back({.number = number(5),
                       .task = number(35),
                       .host = std::string(fields[1] == no_host ? "" : fields[1]),
                       .owner = std::string(fields[3]),
                       .name = std::string(fields[4]),
                       .rest = fields[6].starts_with(rest_prefix)
                                   ? replaced(fields[6].substr(rest_prefix.size()), "/", ":")
                                   : "",
                       .submitted = time(8),
                       .started = time(9),
                       .finished = time(10),
                       .failure = number(11),
                       .status = number(12),
                       .slots = number(34)});
  }
  return records;
}

std::string cancellation_line(const Record& record) {
  const auto seconds = [](Time time) { return std::to_string(time.time_since_epoch() / 1s); };
  Strings fields(45, "0");
  fields[0] = "all.q";
  fields[1] = no_host;
  fields[2] = fields[3] = record.owner;
  fields[4] = replaced(printable(record.name), ":", "_");
  fields[5] = std::to_string(record.number);
  fields[6] = record.rest.empty() ? "sge" : std::string(rest_prefix) + replaced(record.rest, ":", "/");
  fields[8] = seconds(record.submitted);
  fields[10] = seconds(record.finished);
  fields[11] = "100";
  fields[31] = fields[32] = fields[33] = fields[39] = fields[41] = "NONE";
  fields[35] = std::to_string(record.task);
  return fmt::format("{}\n", fmt::join(fields, ":"));
}

}  // namespace muster::gridengine
