#include "providers/local/checks.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "base/error.h"
#include "os/process.h"
#include "providers/local/identity.h"
#include "providers/local/keeper.h"
#include "providers/local/mounts.h"
#include "providers/local/network.h"

namespace muster::local {
namespace {

using Level = Finding::Level;

Finding attempt(const std::string& check, Level on_failure, const std::string& remedy,
                const std::function<std::string()>& probe) {
  try {
    return {check, Level::ok, probe(), ""};
  } catch (const std::exception& error) {
    return {check, on_failure, error.what(), remedy};
  }
}

std::string installed(const Strings& programs) {
  Strings missing;
  for (const auto& program : programs) {
    if (!os::find_program(program)) missing.push_back(program);
  }
  if (!missing.empty()) throw Error("not installed: " + listed(missing));
  return listed(programs);
}

}  // namespace

Finding check_fuse() {
  return attempt("FUSE", Level::error,
                 "A parallel file system needs it. Usually: sudo modprobe fuse && sudo chmod 666 /dev/fuse",
                 [] {
                   os::open("/dev/fuse", O_RDWR);
                   return "/dev/fuse is open to you";
                 });
}

std::vector<Finding> check_host(const os::Path& packages) {
  const std::string install = "Run `make build` in muster's source folder.";
  return {
      attempt("packages", Level::error, install,
              [&] {
                if (!std::filesystem::exists(packages / "versions"))
                  throw Error("Slurm is not in " + packages.string());
                const auto versions = os::read_file(packages / "versions");
                return fmt::format("{}", fmt::join(lines(versions), ", "));
              }),
      attempt("programs", Level::error, install,
              [] { return installed({"ip", "ssh", "ssh-keygen", "rsync", "unshare"}); }),
      attempt("user ids", Level::error,
              "Run muster as an ordinary user, or as root outside this user namespace.",
              [] {
                const auto identity = Identity::available();
                return identity.single() ? "jobs run under your own user id"
                                         : fmt::format("jobs run under unused ids from {} up", identity.uid);
              }),
      attempt("namespaces", Level::error,
              "muster needs Linux 5.12 or later with user namespaces. Ask an administrator to check the "
              "sysctl settings "
              "user.max_user_namespaces, kernel.unprivileged_userns_clone and "
              "kernel.apparmor_restrict_unprivileged_userns. A container must be privileged.",
              [] {
                try_namespaces([] {
                  mount_new("proc", "/proc");
                  bind("/usr", "/usr", Access::read);
                  make_bridge();
                });
                return "user, mount, process and network namespaces work";
              }),
      attempt("internet", Level::warning,
              "Nodes cannot reach the outside until slirp4netns is installed and /dev/net/tun is open to you "
              "(usually: sudo chmod 666 /dev/net/tun). Write 'internet: false' in the cluster file to do "
              "without.",
              [] {
                installed({"slirp4netns"});
                os::open("/dev/net/tun", O_RDWR);
                return "nodes can connect outwards through this machine";
              }),
      attempt("MPI", Level::warning, "For MPI jobs, install openmpi-bin and libopenmpi-dev on this machine.",
              [] { return installed({"mpirun", "mpicc"}); }),
  };
}

}  // namespace muster::local
