#include "schedulers/slurm/reports.h"

#include <fmt/format.h>
#include <pwd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "schedulers/slurm/hostlist.h"

namespace muster::slurm {
namespace {

using namespace std::string_view_literals;

constexpr std::array queue_fields{
    "JobID",      "ArrayJobID", "ArrayTaskID", "Name",       "UserName",   "State",  "Reason",
    "NodeList",   "SubmitTime", "StartTime",   "TimeLimit",  "tres-alloc", "StdOut", "WorkDir",
    "RestartCnt", "Requeue",    "BatchFlag",   "AllocNodes", "Dependency", "StdErr", "admin_comment"};

/// Slurm's NO_VAL and INFINITE.
constexpr std::int64_t no_value = 0xfffffffe;

std::optional<std::int64_t> number(std::string_view text) {
  const auto value = parse_integer(text);
  return value && *value >= 0 && *value < no_value ? value : std::nullopt;
}

std::optional<Time> moment(std::string_view seconds) {
  const auto value = number(seconds).value_or(0);
  return value > 0 ? std::optional(Time(std::chrono::seconds(value))) : std::nullopt;
}

/// "[days-][hours:]minutes:seconds", or a word.
std::optional<Duration> time_limit(std::string_view text) {
  const auto parts = split(text, "-");
  Duration total{};
  for (const auto field : split(parts.back(), ":")) {
    const auto value = number(field);
    if (!value) return std::nullopt;
    total = total * 60 + std::chrono::seconds(*value);
  }
  return total + std::chrono::days(parts.size() > 1 ? number(parts[0]).value_or(0) : 0);
}

std::string account_name(std::string_view id) {
  passwd entry{}, *found = nullptr;
  std::array<char, 1024> buffer{};
  ::getpwuid_r(number(id).value_or(no_value), &entry, buffer.data(), buffer.size(), &found);
  return std::string(found != nullptr ? found->pw_name : id);
}

std::string amount_in(std::string_view resources, std::string_view prefix) {
  for (const auto resource : split(resources, ",")) {
    if (resource.starts_with(prefix)) return std::string(resource.substr(prefix.size()));
  }
  return {};
}

void set_allocation(JobReport& job, std::string_view resources, std::string_view comment) {
  job.memory = amount_in(resources, "mem=");
  job.cpus = static_cast<int>(number(amount_in(resources, "cpu=")).value_or(0));
  if (comment.starts_with(ticket_prefix) && comment.find_first_of("/.") == std::string_view::npos)
    job.staging = comment;
}

void set_label(JobReport& job, std::string_view array, std::string_view tasks) {
  job.batch = number(array).value_or(0) > 0 ? array : job.key;
  if (tasks.empty()) {
    job.label = job.key;
  } else if (number(tasks)) {
    job.label = fmt::format("{}_{}", job.batch, tasks);
  } else {
    job.label = fmt::format("{}_[{}]", job.batch, tasks);
    job.tasks = count_tasks(tasks);
  }
}

/// Fills in sbatch's file name pattern as slurmstepd does for the batch step.
std::string output_path(const JobReport& job, std::string_view pattern, std::string_view folder,
                        std::string_view task) {
  if (pattern.empty()) pattern = task.empty() ? "slurm-%j.out" : "slurm-%A_%a.out";
  const std::map<char, std::string> values{
      {'%', "%"},       {'A', job.batch}, {'a', std::string(task.empty() ? "4294967294" : task)},
      {'J', job.key},   {'j', job.key},   {'N', job.nodes.empty() ? "%N" : job.nodes[0]},
      {'n', "0"},       {'s', "batch"},   {'t', "0"},
      {'u', job.owner}, {'x', job.name}};
  std::string path;
  for (auto at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%')) {
    const auto letter = pattern.find_first_not_of("0123456789", at + 1);
    const auto value = letter == std::string_view::npos ? values.end() : values.find(pattern[letter]);
    if (value == values.end()) {
      path += pattern.substr(0, at + 1);
      pattern.remove_prefix(at + 1);
      continue;
    }
    const bool numeric = "AaJjnt"sv.contains(value->first);
    const auto width =
        numeric ? std::min<std::int64_t>(number(pattern.substr(at + 1, letter - at - 1)).value_or(0), 10) : 0;
    path += fmt::format("{}{:0>{}}", pattern.substr(0, at), value->second, width);
    pattern.remove_prefix(letter + 1);
  }
  return std::filesystem::path(folder) / (path += pattern);
}

void name_files(JobReport& job, std::string_view output, std::string_view errors, std::string_view folder,
                std::string_view task) {
  job.output = output_path(job, output, folder, task);
  if (!errors.empty() && errors != output) job.errors = output_path(job, errors, folder, task);
}

JobState queue_state(std::string_view state) {
  if (state == "CONFIGURING") return JobState::starting;
  if (state == "COMPLETING" || state == "STAGE_OUT") return JobState::finishing;
  const bool waiting = state == "PENDING" || state == "SPECIAL_EXIT" || state.starts_with("REQUEUE") ||
                       state.ends_with("HOLD");
  return waiting ? JobState::waiting : JobState::running;
}

Wait wait_for(std::string_view reason) {
  static const std::map<std::string_view, Wait> known{{"None", Wait::none},
                                                      {"Cleaning", Wait::none},
                                                      {"Resources", Wait::nodes},
                                                      {"Priority", Wait::nodes},
                                                      {"JobHeldUser", Wait::hold},
                                                      {"JobHeldAdmin", Wait::hold},
                                                      {"JobHoldMaxRequeue", Wait::hold},
                                                      {"Dependency", Wait::dependency},
                                                      {"DependencyNeverSatisfied", Wait::failed_dependency},
                                                      {"BeginTime", Wait::start_time},
                                                      {"JobArrayTaskLimit", Wait::array_limit},
                                                      {"BadConstraints", Wait::no_fit},
                                                      {"PartitionConfig", Wait::no_fit},
                                                      {"PartitionNodeLimit", Wait::no_fit}};
  if (const auto found = known.find(reason); found != known.end()) return found->second;
  if (reason.starts_with("ReqNodeNotAvail") || reason.starts_with("Nodes required")) return Wait::nodes;
  return reason.contains("held") ? Wait::hold : Wait::other;
}

std::optional<JobReport> ending(std::map<char, std::string_view>& field) {
  // From slurm.h: the base states in order, and two flags.
  constexpr std::array outcomes{JobState::cancelled, JobState::cancelled, JobState::cancelled,
                                JobState::completed, JobState::cancelled, JobState::failed,
                                JobState::timeout,   JobState::node_lost, JobState::cancelled,
                                JobState::node_lost, JobState::timeout,   JobState::out_of_memory};
  constexpr std::int64_t resizing = 0x2000;
  const auto state = number(field['s']).value_or(resizing);
  const auto base = static_cast<std::size_t>(state & 0xff);
  if ((state & resizing) != 0 || base >= outcomes.size() || !number(field['J'])) return std::nullopt;

  JobReport job{.key = std::string(field['J']),
                .name = std::string(field['n']),
                .owner = account_name(field['u']),
                .state = outcomes.at(base),
                .nodes = expand_hosts(field['N']),
                .submitted = moment(field['S']).value_or(Time{}),
                .finished = moment(field['E']),

                .restarts = static_cast<int>(number(field['r']).value_or(0))};
  const auto task = number(field['a']) ? field['a'] : "";
  set_label(job, field['A'], task);
  set_allocation(job, field['t'], field['c']);
  name_files(job, field['o'], field['e'], field['w'], task);
  if (const auto minutes = number(field['l'])) job.time_limit = std::chrono::minutes(*minutes);
  job.folder = field['w'];
  if (job.nodes.empty()) {
    if (job.state == JobState::failed) job.detail = "Slurm refused it when it was submitted";
    return job;
  }
  job.started = moment(field['B']);
  if (const auto result = number(field['x']); result && job.state != JobState::node_lost) {
    const auto signal = *result & 0x7f;
    constexpr std::int64_t launch_failure = 53;
    if (signal == launch_failure) {
      job.detail = fmt::format(
          "it could not be started, most likely because {} cannot be written: its folder must exist",
          job.output);
    } else {
      job.exit_code = static_cast<int>(signal != 0 ? 128 + signal : (*result >> 8) & 0xff);
    }
  }
  return job;
}

}  // namespace

int count_tasks(std::string_view tasks) {
  std::int64_t count = 0;
  for (const auto range : split(tasks.substr(0, tasks.find('%')), ",")) {
    const auto stepped = split(range, ":");
    const auto ends = split(stepped[0], "-");
    const auto step = stepped.size() > 1 ? std::max<std::int64_t>(number(stepped[1]).value_or(1), 1) : 1;
    count += (number(ends.back()).value_or(0) - number(ends.front()).value_or(0)) / step + 1;
  }
  return static_cast<int>(count);
}

std::string queue_format(std::string_view separator) {
  return fmt::format("{}:{}", fmt::join(queue_fields, fmt::format(":{},", separator)), separator);
}

std::vector<JobReport> parse_queue(std::string_view text, std::string_view separator) {
  std::vector<JobReport> jobs;
  const auto all = split(text, separator);
  for (std::size_t first = 0; first + queue_fields.size() < all.size(); first += queue_fields.size()) {
    const auto field = [&](std::string_view name) {
      return all[first + (std::ranges::find(queue_fields, name) - queue_fields.begin())];
    };
    JobReport job{.key = std::string(trim(field("JobID"))),
                  .name = std::string(field("Name")),
                  .owner = std::string(field("UserName")),
                  .state = queue_state(field("State")),
                  .nodes = expand_hosts(field("NodeList")),
                  .submitted = moment(field("SubmitTime")).value_or(Time{}),
                  .time_limit = time_limit(field("TimeLimit")),

                  .folder = std::string(field("WorkDir")),
                  .restarts = static_cast<int>(number(field("RestartCnt")).value_or(0))};
    const auto task = field("ArrayTaskID") == "N/A" ? "" : field("ArrayTaskID");
    set_label(job, field("ArrayJobID"), task);
    set_allocation(job, field("tres-alloc"), field("admin_comment"));
    if (field("BatchFlag") == "0") {
      job.origin = field("AllocNodes");
    } else {
      job.restartable = field("Requeue") == "1";
      name_files(job, field("StdOut"), field("StdErr"), field("WorkDir"), task);
    }
    if (job.state == JobState::waiting) {
      job.wait = wait_for(field("Reason"));
      job.detail = job.wait == Wait::dependency || job.wait == Wait::failed_dependency ? field("Dependency")
                                                                                       : field("Reason");
      // Otherwise this is the scheduler's guess, which changes all the time.
      if (job.wait == Wait::start_time) job.started = moment(field("StartTime"));
    } else {
      job.started = moment(field("StartTime"));
    }
    jobs.push_back(std::move(job));
  }
  return jobs;
}

std::vector<JobReport> take_endings(std::string_view& text) {
  std::vector<JobReport> jobs;
  constexpr auto end_mark = "\0."sv;
  for (auto end = text.find(end_mark); end != std::string_view::npos; end = text.find(end_mark)) {
    std::map<char, std::string_view> fields;
    for (const auto field : split(text.substr(0, end), "\0"sv)) {
      if (field.starts_with('J')) fields.clear();  // what came before was cut short by a crash or a full disk
      if (!field.empty()) fields[field[0]] = field.substr(1);
    }
    if (auto job = ending(fields)) jobs.push_back(std::move(*job));
    text.remove_prefix(end + end_mark.size());
  }
  return jobs;
}

}  // namespace muster::slurm
