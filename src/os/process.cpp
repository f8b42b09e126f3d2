#include "os/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/units.h"

namespace muster::os {
namespace {

std::vector<char*> pointers(const Strings& strings) {
  std::vector<char*> result;
  for (const auto& text : strings) result.push_back(const_cast<char*>(text.c_str()));
  result.push_back(nullptr);
  return result;
}

Strings environment_of(const Command& command) {
  Strings env = command.env;
  for (char** entry = environ; !command.clear_env && *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const auto name = inherited.substr(0, inherited.find('=') + 1);
    if (std::ranges::none_of(command.env, [&](const auto& own) { return own.starts_with(name); })) {
      env.emplace_back(inherited);
    }
  }
  return env;
}

Path program_for(const Strings& argv) {
  const auto program = argv.at(0).contains('/') ? argv[0] : find_program(argv[0]);
  if (!program) {
    throw Error(fmt::format("the program {} is not installed", in_quotes(argv[0])), "Run `muster doctor`.");
  }
  return *program;
}

}  // namespace

Fd memory_file(std::string_view text) {
  Fd file(check(::memfd_create("muster", MFD_CLOEXEC), "make a temporary file"));
  write_all(file.get(), text);
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

Command as_user(const std::string& user, const Path& folder, const Strings& argv) {
  const auto home = Path("/home") / user;
  Command command{.argv = {},
                  .env = {"HOME=" + home.string(), "USER=" + user, "LOGNAME=" + user, "SHELL=/bin/bash",
                          "LANG=C.UTF-8", "PATH=/usr/local/bin:/usr/bin:/bin"},
                  .clear_env = true};
  if (::geteuid() == 0) command.argv = {"setpriv", "--reuid", user, "--regid", user, "--init-groups"};
  command.argv.insert(command.argv.end(), {"env", "--chdir", home / folder});
  command.argv.insert(command.argv.end(), argv.begin(), argv.end());
  return command;
}

Process::Process(pid_t pid) : pid_(pid), handle_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))) {}

Process Process::start(const Command& command) {
  const auto program = program_for(command.argv);
  std::vector<int> wanted{command.in, command.out, command.err};
  wanted.insert(wanted.end(), command.keep.begin(), command.keep.end());
  const int count = static_cast<int>(wanted.size());
  // Copies above the target numbers, so that placing one descriptor cannot overwrite a later one.
  std::vector<Fd> copies;
  copies.reserve(count);
  for (const int fd : wanted) copies.emplace_back(::fcntl(fd, F_DUPFD_CLOEXEC, count));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < count; ++target) {
    if (copies[target]) posix_spawn_file_actions_adddup2(&actions, copies[target].get(), target);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, count);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  command.detach ? sigfillset(&signals) : sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  const int flags =
      POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (command.detach ? POSIX_SPAWN_SETSID : 0);
  posix_spawnattr_setflags(&attributes, static_cast<short>(flags));

  pid_t pid = 0;
  const int failure = posix_spawn(&pid, program.c_str(), &actions, &attributes, pointers(command.argv).data(),
                                  pointers(environment_of(command)).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  const auto action = "start " + program.string();
  errno = failure;
  check(-failure, action);
  return Process(pid);
}

std::optional<Process> Process::holding(const Path& path) {
  const auto pid = lock_holder(path);
  if (!pid) return std::nullopt;
  if (*pid <= 0) {
    throw Error(fmt::format("{} is held by a process in another container", path.string()),
                "Run this command where the cluster was started.");
  }
  Process process(*pid);
  // Asked again, since the holder may have ended and its number passed on before the handle was taken.
  return process.handle_ && lock_holder(path) == pid ? std::optional(std::move(process)) : std::nullopt;
}

void Process::signal(int number) const {
  ::syscall(SYS_pidfd_send_signal, handle_.get(), number, nullptr, 0);
}

bool Process::ended(Duration patience) const {
  pollfd waiting{handle_.get(), POLLIN, 0};
  return TEMP_FAILURE_RETRY(::poll(&waiting, 1, static_cast<int>(patience.count()))) > 0;
}

int Process::wait() const {
  int result = 0;
  check(TEMP_FAILURE_RETRY(::waitpid(pid_, &result, 0)), "wait for a process");
  return exit_status(result);
}

Result run(Command command, std::string_view input, Duration patience) {
  const Fd in = memory_file(input), out = memory_file(), err = memory_file();
  command.in = in.get();
  if (command.out == STDOUT_FILENO) command.out = out.get();
  command.err = err.get();
  const auto process = Process::start(command);
  if (!process.ended(patience)) {
    process.signal(SIGKILL);
    process.wait();
    throw unavailable(fmt::format("{} did not answer within {}", command.argv[0], format_duration(patience)));
  }
  const auto written = [](const Fd& file) {
    ::lseek(file.get(), 0, SEEK_SET);
    return read_all(file.get());
  };
  return {process.wait(), written(out), written(err)};
}

std::string output_of(const Command& command, std::string_view input) {
  auto result = run(command, input);
  if (result.status != 0) {
    throw Error(fmt::format("{} failed with status {}: {}", command.argv[0], result.status,
                            printable(trim(result.err.empty() ? result.out : result.err)).substr(0, 1000)));
  }
  return std::move(result.out);
}

void exec(const Command& command) {
  const auto program = program_for(command.argv);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPIPE, SIG_DFL);
  const auto action = "start " + program.string();
  check(::execve(program.c_str(), pointers(command.argv).data(), pointers(environment_of(command)).data()),
        action);
  std::abort();
}

pid_t fork_into(int namespaces, const std::function<void()>& body) {
  const pid_t pid = check(::syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0), "create namespaces");
  if (pid != 0) return pid;
  try {
    body();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    ::_exit(1);
  }
  ::_exit(0);
}

int exit_status(int wait_result) {
  return WIFEXITED(wait_result) ? WEXITSTATUS(wait_result) : 128 + WTERMSIG(wait_result);
}

std::optional<Path> find_program(const std::string& name) {
  const auto folders = environment("PATH").value_or("") + ":/usr/bin:/bin:/usr/sbin:/sbin";
  for (const auto folder : split(folders, ":")) {
    auto candidate = Path(folder) / name;
    if (!folder.empty() && ::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return std::nullopt;
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::string own_architecture() {
  utsname system{};
  ::uname(&system);
  return system.machine;
}

Path this_program() {
  const auto bundle = environment(bundle_variable);
  return bundle ? Path(*bundle) / "run" : std::filesystem::read_symlink("/proc/self/exe");
}

bool eventually(Duration patience, const std::function<bool()>& done) {
  const Stopwatch waited;
  while (!done()) {
    if (waited.elapsed() >= patience) return false;
    std::this_thread::sleep_for(std::clamp<Duration>(waited.elapsed() / 10, 3ms, 200ms));
  }
  return true;
}

}  // namespace muster::os
