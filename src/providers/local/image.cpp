#include "providers/local/image.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mount.h>

#include <algorithm>

#include "base/text.h"
#include "embedded/local.h"
#include "os/process.h"
#include "ports/sites.h"
#include "providers/local/folder.h"
#include "providers/local/mounts.h"
#include "providers/local/network.h"
#include "providers/local/preload.h"

namespace muster::local {
namespace {

namespace fs = std::filesystem;

const os::Path etc_template = "/.host/etc-template";

/// The host's /etc as links, but for what describes a machine, its people or its cluster.
void make_etc(const os::Path& etc) {
  const auto own = split(
      "bash.bashrc containers group group- gshadow gshadow- hostname hosts machine-id munge muster "
      "nsswitch.conf "
      "openmpi pam.d "
      "passwd "
      "passwd- resolv.conf shadow shadow- slurm ssh subgid subuid sudo.conf sudoers sudoers.d",
      " ");
  fs::create_directories(etc / "openmpi");
  for (const auto& entry : fs::directory_iterator("/etc")) {
    const auto name = entry.path().filename();
    if (std::ranges::contains(own, name.string())) continue;
    fs::create_symlink(entry.is_symlink() ? fs::read_symlink(entry) : "/.host/etc" / name, etc / name);
  }
  os::write_file(etc / "bash.bashrc", os::read_tail("/etc/bash.bashrc", mebibyte));
  os::write_file(etc / "passwd", embedded::passwd);
  os::write_file(etc / "group", embedded::group);
  os::write_file(etc / "nsswitch.conf", embedded::nsswitch_conf);
  os::write_file(etc / "resolv.conf", fmt::format("nameserver {}\n", name_server));
  fs::create_directory(etc / "pam.d");
  for (const char* service : {"sudo", "sudo-i"}) os::write_file(etc / "pam.d" / service, embedded::sudo_pam);
  fs::create_symlink(os::Path(layout::accounts) / "sudoers", etc / "sudoers");
  const os::Path mpi_settings = "openmpi/openmpi-mca-params.conf";
  os::write_file(etc / mpi_settings,
                 os::read_tail("/etc" / mpi_settings, mebibyte) + std::string(embedded::openmpi_conf));
  os::write_file(etc / "openmpi/openmpi-default-hostfile", "");
}

void make_dev(const os::Path& dev) {
  for (const char* folder : {"pts", "shm"}) fs::create_directories(dev / folder);
  for (const char* device : {"null", "zero", "full", "random", "urandom", "tty"}) {
    bind(os::Path("/dev") / device, dev / device, Access::write);
  }
  os::write_file(dev / "console", "");
  fs::create_symlink("pts/ptmx", dev / "ptmx");
  fs::create_symlink("/proc/self/fd", dev / "fd");
  fs::create_symlink("fd/0", dev / "stdin");
  fs::create_symlink("fd/1", dev / "stdout");
  fs::create_symlink("fd/2", dev / "stderr");
}

/// The one program that can change its user: a copy that belongs to the site's root, not the host's.
void add_sudo(const os::Path& root) {
  const auto folder = root / ".host/sudo", sudo = root / "usr/bin/sudo";
  fs::create_directories(folder);
  os::check(::mount("tmpfs", folder.c_str(), "tmpfs", MS_NODEV, "mode=755"), "make room for sudo");
  fs::copy_file(sudo, folder / "sudo");
  fs::permissions(folder / "sudo", static_cast<fs::perms>(04755));
  os::check(::mount((folder / "sudo").c_str(), sudo.c_str(), nullptr, MS_BIND, nullptr), "mount sudo");
}

/// Machines cannot write to /usr, so the links that they would make there are made for them.
void link_commands(const os::Path& root) {
  if (!fs::is_directory("/usr/local/bin")) return;
  const auto links = root / ".host/commands";
  fs::create_directories(links);
  for (const char* name : layout::commands)
    fs::create_symlink(os::Path(layout::published) / "bin" / name, links / name);
  // The host's own would look for a daemon.
  fs::create_symlink("/usr/bin/docker", links / "docker");
  merge(links, "/usr/local/bin", root / ".host/bin");
  bind(root / ".host/bin", root / "usr/local/bin", Access::read);
}

}  // namespace

void enter_image(const ImageSources& sources) {
  os::check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make mounts private");
  const os::Path root = "/tmp";
  const auto inside = [&](const os::Path& path) { return root / path.relative_path(); };
  mount_new("tmpfs", root, "mode=755");

  merge(sources.packages.path() / "usr", "/usr", root / "usr");
  for (const os::Path folder : {"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt"}) {
    if (fs::is_symlink(folder) && folder != "/opt") {
      fs::copy_symlink(folder, inside(folder));
    } else if (fs::exists(folder)) {
      bind(folder, inside(folder), Access::read);
    }
  }
  link_commands(root);
  add_sudo(root);
  bind("/etc", root / ".host/etc", Access::read);
  fs::create_symlink("/usr", root / ".host/usr");  // for links in /etc that climb out of it
  for (const auto& path : sources.hidden) {
    const auto shown = inside(path.string().starts_with("/etc/") ? "/.host" / path.relative_path() : path);
    std::error_code unreachable;
    const bool system_folder = std::distance(path.begin(), path.end()) <= 2 || path == "/usr/sbin";
    if (!system_folder && fs::is_directory(shown, unreachable)) mount_new("tmpfs", shown, "mode=0,size=4k");
  }

  make_etc(inside(etc_template));
  make_dev(root / "dev");
  for (const char* folder : {"etc", "home", "root", "run", "shared", "tmp", "var"})
    fs::create_directory(root / folder);
  fs::create_symlink(os::Path(layout::software) / os::own_architecture(), root / "software");
  bind(sources.volume.path(), inside(volume), Access::write);
  for (const auto& fuse : {inside(volume) / "run" / own_fuse, os::Path("/dev/fuse")}) {
    if (fs::exists(fuse) && !fs::exists(root / "dev/fuse")) bind(fuse, root / "dev/fuse", Access::write);
  }
  for (const auto& [folder, files] : sources.mounts)
    bind(folder.path(), inside(files.path), files.read_only ? Access::read : Access::write);
  // A copy, so that rebuilding or upgrading muster does not touch a running cluster.
  os::write_file(root / ".host/muster", os::read_all(sources.program.get()), 0755);
  // Both stay mounted: the kernel lets a machine mount its own only while it can see whole ones.
  mount_new("proc", root / "proc");
  mount_new("sysfs", root / "sys");
  pivot(root);
}

void enter_machine(Role role, Bytes memory, const os::Path& console) {
  const bool head = role == Role::head;
  const auto scratch = fmt::format("mode=1777,size={}", memory);
  for (const char* folder : {"/etc", "/run", "/var", "/root"})
    mount_new("tmpfs", folder, fmt::format("mode=755,size={}", memory));
  for (const char* folder : {"/tmp", "/dev/shm"}) mount_new("tmpfs", folder, scratch);
  mount_new("proc", "/proc");
  mount_new("sysfs", "/sys");
  // Podman wants a file system there, and warns of a root that is not shared.
  mount_new("tmpfs", "/sys/fs/cgroup", "mode=555,size=4k");
  mount_new("devpts", "/dev/pts", "newinstance,ptmxmode=0666,mode=0620");
  fs::copy(etc_template, "/etc", fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  for (const char* folder : {"/var/lib", "/var/log", "/var/spool"}) fs::create_directory(folder);
  fs::create_symlink(layout::accounts, "/var/lib/extrausers");
  fs::create_symlink("/run", "/var/run");
  fs::create_symlink("/tmp", "/var/tmp");

  bind(console, "/dev/console", Access::write);
  fs::create_symlink("/dev/console", layout::console);
  bind(volume / "home", "/home", Access::write);
  bind(volume / "shared", "/shared", Access::write);
  bind(volume / "published", layout::published, head ? Access::write : Access::read);
  if (head) {
    bind(volume / "state", layout::state, Access::write);
    bind(volume / "run", layout::run, Access::write);
    fs::create_symlink("/.host/muster", layout::program);
  }
  if (serves_storage(role)) {
    bind(volume / server_disks, layout::server_disks, Access::write);
    os::write_file(layout::attributes_library, attributes_library());
  }
  os::check(::umount2(volume.c_str(), MNT_DETACH), "let go of the volume");
  mount_attr read_only{};
  read_only.propagation = MS_SHARED;
  read_only.attr_set = MOUNT_ATTR_RDONLY;
  os::check(::mount_setattr(AT_FDCWD, "/", 0, &read_only, sizeof read_only),
            "make the shared root read-only");
}

}  // namespace muster::local
