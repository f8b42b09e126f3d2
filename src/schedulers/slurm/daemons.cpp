#include "schedulers/slurm/daemons.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

#include "base/error.h"
#include "embedded/slurm.h"
#include "os/process.h"
#include "os/socket.h"
#include "schedulers/slurm/nodes.h"
#include "schedulers/slurm/paths.h"
#include "schedulers/slurm/submit_script.h"

namespace muster::slurm {
namespace {

namespace fs = std::filesystem;

constexpr std::uint16_t slurmctld_port = 6817;

bool accepts(const std::function<os::Fd()>& connect) {
  try {
    return static_cast<bool>(connect());
  } catch (const Error&) {
    return false;
  }
}

/// With the saved nodes, which slurmctld would drop if it were started with less room.
os::Path room_file() { return paths::state() / "queue/node_room"; }

bool jobs_running() {
  return !os::output_of({.argv = {"squeue", "--noheader", "--format=%A", "--states=R,CF,S"}}).empty();
}

/// Nodes run the same system as the head.
bool has_cgroups(const Site& site) {
  return site.spec.on_cloud() &&
         os::read_tail("/sys/fs/cgroup/cgroup.controllers", 4096).find("memory") != std::string::npos;
}

/// Where no plugin uses cgroups. slurmd will not start if it has to look for them and finds none.
std::string no_cgroups() {
  const bool can_disable = os::output_of({.argv = {"slurmctld", "-V"}}).find(" 22.") == std::string::npos;
  return can_disable ? "CgroupPlugin=disabled\n" : "CgroupPlugin=cgroup/v1\n";
}

void write_configuration(const Site& site, std::int64_t last_job) {
  const std::map<std::string, std::string> values{{"service_user", site.single_account ? site.owner : "root"},
                                                  {"state", paths::state()},
                                                  {"config", paths::config()},
                                                  {"gate", paths::gate()},
                                                  {"endings", paths::endings()},
                                                  {"pid_file", paths::pid_file()},
                                                  {"first_job", std::to_string(last_job + 1)},
                                                  {"node_room", std::to_string(node_room())}};
  os::replace_file(paths::config() / "slurm.conf",
                   render(fmt::format("{}{}{}", embedded::slurm_conf,
                                      has_cgroups(site) ? embedded::confined_conf : embedded::unconfined_conf,
                                      site.spec.on_cloud() ? embedded::cloud_conf : ""),
                          values));
  os::replace_file(paths::config() / "cgroup.conf",
                   has_cgroups(site) ? std::string(embedded::cgroup_conf) : no_cgroups());

  os::replace_file(paths::config() / "task.sh", embedded::task_sh, 0755);
  os::replace_file(paths::config() / "job_submit.lua", render(embedded::job_submit_lua, values));
  os::replace_file(paths::config() / "jobcomp.lua", render(embedded::jobcomp_lua, values));
  os::replace_file(paths::config() / "gate.sh", render_script(embedded::gate_sh, values), 0755);
  os::replace_file(paths::config() / "suspend.sh", render_script(embedded::suspend_sh, values), 0755);
}

}  // namespace

std::size_t node_room() { return parse_integer(os::read_tail(room_file(), 20)).value_or(1024); }

void prepare_head() {
  publish_commands();
  for (const auto& folder : {paths::state(), paths::config(), paths::gate()}) fs::create_directories(folder);
  for (const auto& file : {paths::log(), paths::endings(), paths::gate() / "bell"}) os::open(file, O_CREAT);
  if (!fs::exists(paths::munge_key()))
    os::replace_file(paths::munge_key(), os::random_hex(64), 0600, os::Sync::to_disk);
}

bool start_daemons(const Site& site, std::size_t nodes, std::int64_t last_job) {
  os::cap_log(paths::log(), 64 * mebibyte);
  if (!accepts([] { return os::connect_unix("/run/munge/munge.socket.2"); })) {
    os::output_of({.argv = {"bash", "-e"}, .detach = true}, join_script("", {}) + "scheduler_connect\n");
  }
  fs::create_directories(paths::state() / "queue");
  if (nodes > node_room() && (!os::lock_holder(paths::pid_file()) || !jobs_running())) {
    stop_daemons();
    os::replace_file(room_file(), std::to_string(nodes + nodes / 4), 0644, os::Sync::to_disk);
  }
  if (os::lock_holder(paths::pid_file())) return false;

  write_configuration(site, last_job);
  // -R takes the partitions from the saved state too.
  os::output_of({.argv = {"slurmctld", "-R"}, .detach = true});
  const Stopwatch waited;
  const auto listening = [] { return accepts([] { return os::connect_tcp("127.0.0.1", slurmctld_port); }); };
  const auto died = [&] { return waited.elapsed() > 2s && !os::lock_holder(paths::pid_file()); };
  if (!os::eventually(2min, [&] { return listening() || died(); }) || died()) {
    const auto log = os::read_tail(paths::log(), 1000);
    throw unavailable(fmt::format("Slurm did not start: {}", lines(log).empty() ? "" : lines(log).back()));
  }
  return true;
}

void stop_daemons() {
  if (const auto slurmctld = os::Process::holding(paths::pid_file())) {
    slurmctld->signal(SIGTERM);
    if (!slurmctld->ended(1min)) throw Error("Slurm has not saved its queue within a minute", "Try again.");
  }
}

std::string join_script(const std::string& node, const Group& group) {
  return render_script(embedded::join_sh,
                       {{"munge_key", os::read_file(paths::munge_key())},
                        {"node", node},

                        {"definition", fmt::format("{}", fmt::join(definition_of(group), " "))},
                        {"config", paths::config()}});
}

}  // namespace muster::slurm
