#include "schedulers/slurm/admission.h"

#include <fmt/format.h>
#include <pwd.h>

#include <algorithm>
#include <array>
#include <set>

#include "model/fit.h"
#include "os/process.h"
#include "schedulers/slurm/jobs.h"
#include "schedulers/slurm/paths.h"
#include "schedulers/slurm/reports.h"

namespace muster::slurm {
namespace {

namespace fs = std::filesystem;

/// A job's ticket is its AdminComment, and names a file with its folder, directives and dependency. While
/// TICKET.hold is there, the plug-in lets nobody release the job. TICKET.release says that muster has yet to.
os::Path tickets() { return paths::state() / "staging"; }

/// A file for each barred user id, with the refusal.
os::Path bars() { return paths::state() / "barred"; }

os::Path mail_spool() { return paths::state() / "mail"; }

os::Path ticket_file(const JobReport& job, const char* suffix) { return tickets() / (job.staging + suffix); }

/// FOLDER, whether the user has asked for a hold, the lines, and its dependency, which Slurm forgets once it
/// is met.
std::string issue_ticket(const Strings& words) {
  const auto transfers = read_transfers(words.at(3));
  const JobReport job{.staging = std::string(ticket_prefix) + os::random_hex(8)};
  const bool inward = std::ranges::any_of(transfers, &Transfer::inward);
  os::replace_file(ticket_file(job, ""), words.at(1) + '\0' + words.at(3) + '\0' + words.at(4), 0600,
                   os::Sync::to_disk);
  if (inward) os::write_file(ticket_file(job, ".hold"), "");
  if (inward && words.at(2) != "held") os::write_file(ticket_file(job, ".release"), "");
  return job.staging + (inward ? " hold" : "");
}

/// The job's numbers, its array, and then the numbers of each group. Answers with a position among those,
/// from 1.
std::string choose_group(const Strings& words) {
  const auto numbers = [](const std::string& word) {
    std::vector<std::int64_t> all;
    for (const auto field : split(word, ",")) all.push_back(parse_integer(field).value_or(0));
    return [all](std::size_t at) {
      return static_cast<int>(std::clamp<std::int64_t>(all.at(at), 0, INT32_MAX));
    };
  };
  const auto asked = numbers(words.at(1));
  const auto if_given = [](int value) { return value > 0 ? std::optional(value) : std::nullopt; };
  const auto throttle = parse_integer(split(words.at(2), "%").back());
  const auto tasks = count_tasks(words[2]);
  const Needs needs{.nodes = if_given(asked(0)),
                    .max_nodes = if_given(asked(1)),
                    .processes = asked(2),
                    .processes_a_node = asked(3),
                    .cpus_a_process = asked(4),
                    .memory_a_node = asked(5) * mebibyte,
                    .memory_a_cpu = asked(6) * mebibyte,
                    .gpus_a_node = asked(7),
                    .gpus = asked(8),
                    .whole_nodes = asked(9) != 0,
                    .at_once = throttle > 0
                                   ? static_cast<int>(std::min<std::int64_t>(tasks, throttle.value_or(0)))
                                   : tasks};
  std::vector<Offer> offers;
  for (auto word = words.begin() + 3; word != words.end(); ++word) {
    const auto has = numbers(*word);
    offers.push_back({has(0), has(1) * mebibyte, has(2), has(3), {has(4)}});
  }
  const auto best = best_fits(needs, offers, 1);
  if (best.empty()) throw input_error("no type holds it");
  return std::to_string(best[0].offer + 1);
}

std::string user_id(const std::string& user) {
  passwd entry{}, *found = nullptr;
  std::array<char, 1024> buffer{};
  ::getpwnam_r(user.c_str(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? std::to_string(found->pw_uid) : "";
}

/// The ids of a user's jobs in these states, each with its reason.
std::map<std::string, std::string> jobs_of(const std::string& id, const char* states) {
  const auto listing = os::output_of({.argv = {"squeue", "--noheader", "--all", "--user=" + id,
                                               fmt::format("--states={}", states), "--format=%A %r"}});
  std::map<std::string, std::string> jobs;
  for (const auto line : lines(listing))
    jobs.emplace(line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1));
  return jobs;
}

bool is_held(const std::string& reason) { return lower(reason).contains("held"); }

}  // namespace

void prepare_admission() {
  for (const auto& folder : {tickets(), bars(), mail_spool()}) fs::create_directories(folder);
  // The store has had these for a long time.
  for (const auto& ticket : fs::directory_iterator(tickets())) {
    if (!ticket.path().has_extension() &&
        ticket.last_write_time() < fs::file_time_type::clock::now() - 24h * 365)
      fs::remove(ticket);
  }
}

std::string answer_plugin(const Strings& words) {
  try {
    return "yes " + (words.at(0) == "choose" ? choose_group(words) : issue_ticket(words));
  } catch (const Error& error) {
    return fmt::format("no {}. {}", error.what(), error.remedy());
  }
}

void mark_waits_for_input(std::vector<JobReport>& queue) {
  for (auto& job : queue) {
    if (job.staging.empty() || job.wait != Wait::hold) continue;
    if (fs::exists(ticket_file(job, ".hold")) || fs::exists(ticket_file(job, ".release")))
      job.wait = Wait::input;
  }
}

Staging read_staging(const JobReport& job) {
  const auto text = os::read_tail(ticket_file(job, ""), script_limit);
  const auto parts = split(text, std::string_view("\0", 1));
  if (parts.size() != 3)
    return {
        .batch = job.batch, .phase = Staging::Phase::failed, .problem = "its #MUSTER lines have been lost"};
  Staging staging{.batch = job.batch, .lines = std::string(parts[1]), .folder = std::string(parts[0])};
  for (const auto part : split(parts[2], ":")) {
    if (const auto id = part.substr(0, part.find_first_not_of("0123456789")); !id.empty())
      staging.after.emplace_back(id);
  }
  if (!fs::exists(ticket_file(job, ".hold"))) staging.phase = Staging::Phase::job;
  return staging;
}

void release_staged(const JobReport& job) {
  fs::remove(ticket_file(job, ".hold"));
  if (fs::exists(bars() / user_id(job.owner))) return;
  if (fs::exists(ticket_file(job, ".release"))) os::output_of({.argv = {"scontrol", "release", job.batch}});
  fs::remove(ticket_file(job, ".release"));
}

void bar_users(const std::map<std::string, std::string>& users) {
  std::set<std::string> barred;
  for (const auto& [user, words] : users) {
    const auto id = user_id(user);
    if (id.empty()) continue;
    barred.insert(id);
    if (os::read_tail(bars() / id, 1000) != words) os::replace_file(bars() / id, words);
    for (const auto& [job, reason] : jobs_of(id, "PD")) {
      if (!is_held(reason)) os::run({.argv = {"scontrol", "hold", job}});
    }
    for (const auto& entry : jobs_of(id, "R,CF,S")) requeue_or_cancel(entry.first, "requeuehold");
  }
  for (const auto& bar : fs::directory_iterator(bars())) {
    const auto id = bar.path().filename().string();
    if (barred.contains(id) || !parse_integer(id)) continue;
    // Emptied, it no longer stops a release, and still says after a crash that one is due.
    os::write_file(bar, "");
    for (const auto& [job, reason] : jobs_of(id, "PD")) {
      if (is_held(reason) && reason != "JobHeldUser") os::run({.argv = {"scontrol", "release", job}});
    }
    fs::remove(bar);
  }
}

std::vector<Event> take_mail() {
  std::set<os::Path> files;
  for (const auto& file : fs::directory_iterator(mail_spool())) {
    if (!file.path().has_extension()) files.insert(file);
  }
  std::vector<Event> mail;
  for (const auto& file : files) {
    const auto text = os::read_file(file, 8192);
    const auto fields = split(text, std::string_view("\0", 1));
    if (fields.size() == 3)
      mail.push_back({.subject = "job " + std::string(fields[0]),
                      .message = printable(fields[1]),
                      .recipient = std::string(fields[2])});
    fs::remove(file);
  }
  return mail;
}

}  // namespace muster::slurm
