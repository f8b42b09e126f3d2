#include "providers/local/machines.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "os/process.h"
#include "providers/local/image.h"

namespace muster::local {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t remembered_machines = 3 * Machines::limit;
constexpr std::size_t kept_logs = 10'000;
constexpr std::size_t log_limit = 8 * mebibyte;
constexpr Bytes machine_overhead = 12 * mebibyte;
constexpr Bytes host_reserve = 256 * mebibyte;

os::Path log_of(const std::string& id) {
  return volume / "logs" / (os::Path(id).filename().string() + ".log");
}

pid_t boot(const std::string& id, HostNumber host, const Launch& request) {
  const auto log = os::open(log_of(id), O_WRONLY | O_CREAT | O_APPEND);
  return os::fork_into(CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC, [&] {
    ::dup2(log.get(), STDOUT_FILENO);
    ::dup2(log.get(), STDERR_FILENO);
    ::closefrom(3);
    ::setsid();
    std::this_thread::sleep_for(request.boot_delay);
    plug_in(host);
    enter_machine(host == head_host ? Role::head : role_of(request.group.name), request.group.memory,
                  log_of(id));
    os::write_file("/run/payload", request.payload, 0600);
    os::exec({.argv = {"/bin/bash", "/run/payload"},
              .env = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin", "HOME=/root"},
              .clear_env = true});
  });
}

std::string last_words(const std::string& id, int wait_result) {
  if (WIFSIGNALED(wait_result)) return "it was killed";
  const auto tail = os::read_tail(log_of(id), 300);
  const auto said = lines(tail);
  return said.empty() ? "it powered off" : printable(said.back());
}

Bytes available_memory() {
  constexpr std::string_view label = "MemAvailable:";
  const auto text = os::read_file("/proc/meminfo");
  return std::stoll(text.substr(text.find(label) + label.size())) * 1024;
}

}  // namespace

void Machines::start_head(const std::string& payload) {
  // Not where the rotation began before a pause: Slurm is still trying to kill jobs at those addresses.
  last_host_ = static_cast<HostNumber>(head_host + std::stoi(os::random_hex(2), nullptr, 16) % 0xff00);
  head_ = boot("head", head_host, {.payload = payload});
}

std::size_t Machines::room() const {
  const std::size_t running =
      std::ranges::count_if(entries_, [](const Entry& entry) { return !entry.machine.ended; });
  return std::min<std::size_t>(limit - running,
                               std::max<Bytes>(available_memory() - host_reserve, 0) / machine_overhead);
}

/// In rotation, so that no cache anywhere can take a new machine for an old one.
HostNumber Machines::free_host() {
  const auto taken = [&](const Entry& entry) { return entry.host == last_host_; };
  do {
    last_host_ = last_host_ >= 0xfffe ? head_host + 1 : last_host_ + 1;
  } while (std::ranges::any_of(entries_, taken));
  return last_host_;
}

std::vector<Machine> Machines::launch(const Launch& request) {
  auto started = list();
  std::erase_if(started, [&](const Machine& machine) { return machine.token != request.token; });
  if (!started.empty() || std::cmp_less(room(), request.at_least)) return started;

  for (const auto count = std::min<std::size_t>(request.count, room()); started.size() < count;) {
    const auto host = free_host();
    const Machine machine{
        .id = "m-" + os::random_hex(8), .token = request.token, .address = address_of(host)};
    try {
      entries_.push_back(
          {machine, host, {boot(machine.id, host, request), request.group.cpus, request.group.memory}});
    } catch (const Error&) {
      if (started.empty()) throw;
      break;
    }
    started.push_back(machine);
  }
  return started;
}

std::vector<Machine> Machines::list() const {
  std::vector<Machine> all;
  all.reserve(entries_.size());
  for (const auto& entry : entries_) all.push_back(entry.machine);
  return all;
}

void Machines::terminate(const Strings& ids) const {
  const std::set doomed(ids.begin(), ids.end());
  for (const auto& entry : entries_) {
    // Until it is reaped, the number is still this child's.
    if (!entry.machine.ended && doomed.contains(entry.machine.id)) ::kill(entry.shape.first, SIGKILL);
  }
}

std::map<std::string, Reading> Machines::readings() const {
  std::map<std::string, Shape> running{{"head", {head_, Group{}.cpus, Group{}.memory}}};
  for (const auto& entry : entries_) {
    if (!entry.machine.ended) running[entry.machine.id] = entry.shape;
  }
  return read_machines(running);
}

std::string Machines::console(const std::string& id) { return os::read_tail(log_of(id), 256U << 10); }

bool Machines::reap() {
  int result = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &result, WNOHANG)) > 0;) {
    if (pid == head_) return false;
    for (auto& entry : entries_) {
      if (entry.shape.first != pid || entry.machine.ended) continue;
      entry.machine.ended = true;
      entry.machine.last_words = last_words(entry.machine.id, result);
    }
  }
  return true;
}

void Machines::tidy() {
  for (auto entry = entries_.begin(); entry != entries_.end() && entries_.size() > remembered_machines;) {
    entry = entry->machine.ended ? entries_.erase(entry) : std::next(entry);
  }
  std::set<os::Path> in_use{log_of("head")};
  for (const auto& entry : entries_) {
    if (!entry.machine.ended) in_use.insert(log_of(entry.machine.id));
  }
  for (const auto& log : in_use) os::cap_log(log, log_limit);

  std::vector<fs::directory_entry> logs(fs::directory_iterator(volume / "logs"), {});
  if (logs.size() <= kept_logs + limit) return;
  std::multimap<fs::file_time_type, os::Path> by_age;
  for (const auto& log : logs) by_age.emplace(log.last_write_time(), log.path());
  for (; by_age.size() > kept_logs; by_age.erase(by_age.begin())) {
    if (!in_use.contains(by_age.begin()->second)) fs::remove(by_age.begin()->second);
  }
}

}  // namespace muster::local
