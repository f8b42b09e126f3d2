#include "schedulers/gridengine/master.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "base/error.h"
#include "embedded/gridengine.h"
#include "schedulers/gridengine/paths.h"

namespace muster::gridengine {
namespace {

os::Path console() { return paths::state() / "console"; }

/// Of sge_qmaster, or of the script that is about to become it.
std::optional<pid_t> master_pid() {
  const auto pid = parse_integer(trim(os::read_tail(paths::pid_file(), 20))).value_or(0);
  std::string words;
  std::getline(std::ifstream(fmt::format("/proc/{}/cmdline", pid)), words);
  if (!words.contains("gridengine/sge_qmaster") && !words.contains("gridengine/master.sh"))
    return std::nullopt;
  return static_cast<pid_t>(pid);
}

std::string in_digits(const sockaddr& address) {
  std::array<char, NI_MAXHOST> text{};
  if (address.sa_family == AF_INET)
    ::getnameinfo(&address, sizeof address, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

void publish(const std::map<std::string, std::string>& values) {
  const auto root = paths::root();
  for (const auto& folder : {root / "for-slurm", paths::bars(), paths::hosts(), paths::staged()})
    std::filesystem::create_directories(folder);
  os::replace_file(root / "bootstrap", render(embedded::bootstrap, values));
  os::replace_file(root / "global.conf", embedded::global_conf);
  os::replace_file(root / "master.sh", render_script(embedded::master_sh, values), 0755);
  os::replace_file(root / "starter.sh", embedded::starter_sh, 0755);
  os::replace_file(root / "for-slurm/srun", embedded::srun_sh, 0755);
  for (const char* name : {"qstat", "qdel"})
    os::replace_file(root / name, render_script(embedded::command_sh, values), 0755);
}

}  // namespace

std::map<std::string, std::string> Master::values() const {
  return {{"owner", site_.owner},
          {"owner_uid", std::to_string(owner_uid)},
          {"state", paths::state()},
          {"state_root", layout::state},
          {"run", layout::run},
          {"published", layout::published},
          {"root", paths::root()},
          {"spool", "/var/spool/qmaster"},
          {"programs", paths::programs()},
          {"pid_file", paths::pid_file()}};
}

bool Master::is_running() { return master_pid().has_value(); }

void Master::start(std::int64_t last_job) const {
  if (!std::filesystem::exists(paths::programs() / "sge_qmaster")) {
    throw unavailable(
        "Grid Engine is not installed on the head",
        site_.spec.on_cloud() ? "Run `muster up` again." : "Run `make build`, then pause and resume.");
  }
  auto all = values();
  all["last_job"] = std::to_string(last_job);
  publish(all);
  const auto log = os::open(console(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  const auto nothing = os::open("/dev/null", O_RDONLY);
  os::Process::start({.argv = {"setsid", "--fork", paths::root() / "master.sh"},
                      .env = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin"},
                      .clear_env = true,
                      .in = nothing.get(),
                      .out = log.get(),
                      .err = log.get()})
      .wait();
  const Stopwatch waited;
  const auto died = [&] { return waited.elapsed() > 2s && !is_running(); };
  const auto ready = [] { return os::read_tail(console(), mebibyte).contains("qmaster startup took"); };
  if (!os::eventually(2min, [&] { return ready() || died(); }) || died()) {
    const auto said = os::read_tail(console(), 1000);
    throw unavailable(fmt::format("Grid Engine did not start: {}",
                                  lines(said).empty() ? "" : printable(lines(said).back())));
  }
}

void Master::stop() {
  const auto ended = [] { return !is_running(); };
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (const auto pid = master_pid()) ::kill(*pid, signal);
    // Each change is in its database by the time that it has answered, so there is nothing to save.
    if (os::eventually(3s, ended)) break;
  }
  std::filesystem::remove(paths::pid_file());
}

void Master::hang_up_on(const std::string& address) {
  const auto pid = master_pid();
  if (!pid || address.empty()) return;
  const os::Fd process(static_cast<int>(::syscall(SYS_pidfd_open, *pid, 0)));
  std::error_code ended;
  for (const auto& entry : std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", *pid), ended)) {
    if (!entry.is_socket(ended)) continue;
    const auto number = parse_integer(entry.path().filename().string()).value_or(-1);
    const os::Fd socket(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), number, 0)));
    sockaddr peer{};
    socklen_t size = sizeof peer;
    if (::getpeername(socket.get(), &peer, &size) == 0 && in_digits(peer) == address)
      ::shutdown(socket.get(), SHUT_RDWR);
  }
}

std::string address_of(const std::string& host) {
  addrinfo wanted{}, *found = nullptr;
  wanted.ai_family = AF_INET;
  if (::getaddrinfo(host.c_str(), nullptr, &wanted, &found) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, ::freeaddrinfo);
  return in_digits(*found->ai_addr);
}

os::Result Master::run(const Strings& argv, std::string_view input) const {
  auto command = os::as_user(site_.owner, "/", argv);
  std::erase_if(command.env, [](const std::string& each) { return each.starts_with("PATH="); });
  command.env.append_range(Strings{fmt::format("PATH={}:/usr/bin:/bin", paths::programs().string()),
                                   "SGE_ROOT=" + paths::root().string(), "TZ=UTC"});
  return os::run(command, input);
}

std::string Master::output_of(const Strings& argv, std::string_view input) const {
  auto result = run(argv, input);
  if (result.status == 0) return std::move(result.out);
  const auto said = result.err.empty() ? lines(result.out) : lines(result.err);
  throw unavailable(fmt::format("Grid Engine failed: {}", said.empty() ? argv[0] : printable(said.back())));
}

void Master::configure(const std::string& calls) const {
  output_of({"bash", "-c", render_script(embedded::configure_sh, values()) + "eval \"$(cat)\""}, calls);
}

std::string read_users_file(const os::Path& path, std::int64_t offset, std::size_t limit) {
  const os::Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != owner_uid)
    return {};
  ::lseek(file.get(), offset, SEEK_SET);
  return os::read_all(file.get(), limit);
}

}  // namespace muster::gridengine
