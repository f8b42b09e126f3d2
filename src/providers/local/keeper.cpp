#include "providers/local/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <span>

#include "model/json.h"
#include "os/http.h"
#include "os/process.h"
#include "os/socket.h"
#include "providers/local/identity.h"
#include "providers/local/image.h"
#include "providers/local/machines.h"
#include "providers/local/mounts.h"

namespace muster::local {
namespace {

Json handle(Machines& machines, const os::http::Request& request) {
  if (request.path == "/list") return machines.list();
  if (request.path == "/readings") return machines.readings();
  const auto body = Json::parse(request.body);
  if (request.path == "/console") return Machines::console(body);
  if (request.path == "/terminate") {
    machines.terminate(body);
    return {};
  }
  return machines.launch({body.at("token"), body.at("group"), body.at("count"), body.at("boot_delay"),
                          body.at("payload"), body.at("at_least")});
}

/// On one thread, since each launch is a fork.
void serve(Machines& machines, const os::Fd& listener, const os::Fd& children) {
  const auto bell = os::open(volume / "run" / keeper_bell, O_WRONLY);
  std::array waiting{pollfd{listener.get(), POLLIN, 0}, pollfd{children.get(), POLLIN, 0}};
  for (Stopwatch since_tidy;;) {
    ::poll(waiting.data(), waiting.size(), 1min / 1ms);
    if (waiting[1].revents != 0) {
      signalfd_siginfo ignored{};
      if (::read(children.get(), &ignored, sizeof ignored) > 0 && !machines.reap()) return;
      std::ignore = ::pwrite(bell.get(), "\n", 1, 0);
    }
    if (waiting[0].revents != 0) {
      const os::Fd socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
      os::http::answer(socket.get(), [&](const auto& request) {
        return os::http::Response{.body = dump(handle(machines, request))};
      });
    }
    if (since_tidy.elapsed() < 1min) continue;
    since_tidy = {};
    try {
      machines.tidy();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a full disk must not end the machines
    }
  }
}

/// A fork would show in ps as the command that started it, for as long as the cluster runs.
void rename_process(const std::string& title) {
  ::prctl(PR_SET_NAME, title.substr(0, title.find(' ')).c_str());
  const std::span arguments(program_invocation_name, os::read_file("/proc/self/cmdline").size());
  std::ranges::fill(arguments, '\0');
  title.copy(arguments.data(), arguments.size() - 1);
}

/// The child's side of the start: its standard error is the pipe that the parent reads, and closing that
/// without a word means success.
pid_t fork_site(const Identity& identity, const std::function<void()>& body) {
  os::Pipe granted, complaints;
  const auto child = os::fork_into(CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWNET, [&] {
    granted.write = {};
    if (os::read_all(granted.read.get(), 1).empty()) return;
    const int nothing = os::check(::open("/dev/null", O_RDWR), "open /dev/null");
    ::dup2(nothing, STDIN_FILENO);
    ::dup2(nothing, STDOUT_FILENO);
    ::dup2(complaints.write.get(), STDERR_FILENO);
    ::closefrom(3);
    body();
  });
  complaints.write = {};
  identity.grant(child);
  os::write_all(granted.write.get(), "\n");
  if (const auto complaint = os::read_all(complaints.read.get()); !complaint.empty()) {
    ::waitpid(child, nullptr, 0);
    throw Error(std::string(trim(complaint)), "Run `muster doctor`.");
  }
  return child;
}

}  // namespace

void start_keeper(const Folder& folder, const os::Path& packages, const std::vector<FileSystem>& file_systems,
                  const std::string& head_payload) {
  const auto identity = Identity::available();
  std::vector<os::Path> hidden{std::filesystem::canonical(folder.root / "../..")};
  if (const auto home = os::environment("HOME")) hidden.push_back(std::filesystem::weakly_canonical(*home));

  fork_site(identity, [&] {
    ::setsid();
    ::umask(022);
    rename_process("muster-keeper " + folder.root.filename().string());
    const auto lock = os::lock(folder.keeper_lock(), false);
    if (!lock) return;
    const auto lifeline = os::open(folder.lifeline(), O_RDWR);
    {
      ImageSources sources{os::open(folder.volume(), O_PATH),
                           os::open(packages, O_PATH),
                           os::open("/proc/self/exe", O_RDONLY),
                           hidden,
                           {}};
      for (const auto& files : file_systems) {
        if (files.kind != FileSystem::Kind::parallel)
          sources.mounts.emplace_back(os::open(host_mount_of(files), O_PATH), files);
      }
      identity.assume();

      enter_image(sources);
    }
    ::setenv("PATH", "", 1);  // the system's programs only
    make_bridge();

    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &child_ended, nullptr);
    const os::Fd children(os::check(::signalfd(-1, &child_ended, SFD_CLOEXEC), "watch machines"));
    os::write_file(volume / "run" / keeper_bell, "\n");
    const auto listener = os::listen_unix(volume / "run" / keeper_socket);
    Machines machines;
    machines.start_head(head_payload);
    ::dup2(STDOUT_FILENO, STDERR_FILENO);
    serve(machines, listener, children);
  });
}

void try_namespaces(const std::function<void()>& body) {
  const auto identity = Identity::available();
  const auto child = fork_site(identity, [&] {
    identity.assume();
    body();
  });
  ::waitpid(child, nullptr, 0);
}

}  // namespace muster::local
