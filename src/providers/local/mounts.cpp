#include "providers/local/mounts.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <set>

#include "base/json.h"
#include "os/process.h"

namespace muster::local {

namespace fs = std::filesystem;

void mount_new(const std::string& type, const os::Path& target, const std::string& options) {
  fs::create_directories(target);
  const auto action = fmt::format("mount {} at {}", type, target.string());
  const unsigned long flags = MS_NOSUID | (type == "devpts" ? 0 : MS_NODEV) |
                              (type == "proc" ? MS_NOEXEC : 0) |
                              (type == "sysfs" ? MS_NOEXEC | MS_RDONLY : 0);
  os::check(::mount(type.c_str(), target.c_str(), type.c_str(), flags, options.c_str()), action);
}

void bind(const os::Path& source, const os::Path& target, Access access) {
  if (fs::is_directory(source)) {
    fs::create_directories(target);
  } else if (!fs::exists(target)) {
    os::write_file(target, "");
  }
  const auto action = "mount " + target.string();
  os::check(::mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr), action);
  mount_attr limits{};
  limits.attr_set = MOUNT_ATTR_NOSUID | (access == Access::read ? MOUNT_ATTR_RDONLY : 0);
  os::check(::mount_setattr(AT_FDCWD, target.c_str(), AT_RECURSIVE, &limits, sizeof limits), action);
}

void merge(const os::Path& extra, const os::Path& host, const os::Path& target) {
  fs::create_directories(target);
  const auto layers = fmt::format("lowerdir={}:{}", extra.string(), host.string());
  if (::mount("overlay", target.c_str(), "overlay", MS_RDONLY | MS_NOSUID, layers.c_str()) == 0) return;

  // The kernel will not overlay a folder that has mounts inside it (/usr/local on a disk of its own, GPU
  // drivers in a container), so go down a level.
  std::set<os::Path> names;
  for (const auto& side : {extra, host}) {
    for (const auto& entry : fs::directory_iterator(side)) names.insert(entry.path().filename());
  }
  for (const auto& name : names) {
    const auto ours = fs::symlink_status(extra / name);
    const auto source = (fs::exists(ours) ? extra : host) / name;
    if (fs::is_directory(ours) && fs::is_directory(host / name)) {
      merge(extra / name, host / name, target / name);
    } else if (fs::is_symlink(source)) {
      fs::copy_symlink(source, target / name);
    } else {
      bind(source, target / name, Access::read);
    }
  }
}

os::Path host_mount_of(const FileSystem& files) {
  if (files.kind == FileSystem::Kind::fsx)
    throw input_error("FSx exists only on AWS",
                      "To rehearse with a file system in its place, write 'kind: parallel'.");
  // BeeGFS shows its server among the options.
  const auto how = files.kind == FileSystem::Kind::beegfs ? "--types=beegfs" : "--source=" + files.address;
  const auto found = os::run({.argv = {"findmnt", "--first-only", "--json", "--output=target", how}});
  if (found.status != 0) {
    throw input_error(
        fmt::format("a local cluster sees only file systems that this machine has mounted, and {} is not one",
                    files.address),
        "Mount it here first, anywhere, or correct its 'address:'.");
  }
  return Json::parse(found.out).at("filesystems").at(0).at("target").get<std::string>();
}

void pivot(const os::Path& root) {
  fs::current_path(root);
  os::check(::syscall(SYS_pivot_root, ".", "."), "change root");
  os::check(::umount2(".", MNT_DETACH), "let go of the host's files");
  fs::current_path("/");
}

}  // namespace muster::local
