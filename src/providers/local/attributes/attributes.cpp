// Preloaded into the Gluster daemons of a local storage server. They keep their records in extended
// attributes named trusted.*, which Linux reserves for the host's own root. Here those become user.trusted.*.
// Links and special files can have no user.* attributes, so theirs go on a stand-in file in $DISK_ATTRIBUTES.
// It uses the C library alone.

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr std::size_t added = sizeof "user." - 1;

bool begins(const char* name, const char* prefix) {
  return std::strncmp(name, prefix, std::strlen(prefix)) == 0;
}

using PathBuffer = std::array<char, PATH_MAX>;

/// False if the file can have attributes of its own. An inode's number is reused, but not with its time of
/// birth.
bool find_stand_in(const char* path, PathBuffer& stand_in, bool only_last_link = false) {
  const int before = errno;
  struct statx facts{};
  const bool special = ::statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW,
                               STATX_TYPE | STATX_INO | STATX_NLINK | STATX_BTIME, &facts) == 0 &&
                       !S_ISREG(facts.stx_mode) && !S_ISDIR(facts.stx_mode);
  errno = before;
  if (!special || (only_last_link && facts.stx_nlink > 1)) return false;
  std::snprintf(stand_in.data(), stand_in.size(), "%s/%llu-%lld.%u", std::getenv("DISK_ATTRIBUTES"),
                facts.stx_ino, facts.stx_btime.tv_sec, facts.stx_btime.tv_nsec);
  return true;
}

/// Makes a system call on one attribute, under the name that it is stored by.
template <class File, class... Rest>
long with_stored_name(long call, File file, const char* name, Rest... rest) {
  // Otherwise a user could overwrite Gluster's records.
  if (begins(name, "user.trusted.")) return errno = EPERM, -1;
  if (!begins(name, "trusted.")) return ::syscall(call, file, name, rest...);
  std::array<char, XATTR_NAME_MAX + added + 2> stored{};
  std::snprintf(stored.data(), stored.size(), "user.%s", name);
  return ::syscall(call, file, stored.data(), rest...);
}

template <class... Rest>
long on_path(long call, const char* path, const char* name, Rest... rest) {
  const auto result = with_stored_name(call, path, name, rest...);
  PathBuffer stand_in;
  if (result >= 0 || !begins(name, "trusted.") || !find_stand_in(path, stand_in)) return result;
  ::mknod(stand_in.data(), S_IFREG | 0600, 0);
  return with_stored_name(call, stand_in.data(), name, rest...);
}

template <class File>
ssize_t list_names(long call, File file, char* names, std::size_t size) {
  std::array<char, XATTR_LIST_MAX> stored;
  const auto length = ::syscall(call, file, stored.data(), stored.size());
  std::size_t used = 0;
  for (const char* name = stored.data(); name < stored.data() + length; name += std::strlen(name) + 1) {
    const char* shown = begins(name, "user.trusted.") ? name + added : name;
    const auto bytes = std::strlen(shown) + 1;
    if (size > 0 && used + bytes > size) return errno = ERANGE, -1;
    if (size > 0) std::memcpy(names + used, shown, bytes);
    used += bytes;
  }
  return length < 0 ? length : static_cast<ssize_t>(used);
}

}  // namespace

extern "C" {

int lsetxattr(const char* path, const char* name, const void* value, std::size_t size, int flags) {
  return static_cast<int>(on_path(SYS_lsetxattr, path, name, value, size, flags));
}
int fsetxattr(int file, const char* name, const void* value, std::size_t size, int flags) {
  return static_cast<int>(with_stored_name(SYS_fsetxattr, file, name, value, size, flags));
}
ssize_t lgetxattr(const char* path, const char* name, void* value, std::size_t size) {
  return on_path(SYS_lgetxattr, path, name, value, size);
}
ssize_t fgetxattr(int file, const char* name, void* value, std::size_t size) {
  return with_stored_name(SYS_fgetxattr, file, name, value, size);
}
int lremovexattr(const char* path, const char* name) {
  return static_cast<int>(on_path(SYS_lremovexattr, path, name));
}
int fremovexattr(int file, const char* name) {
  return static_cast<int>(with_stored_name(SYS_fremovexattr, file, name));
}
ssize_t flistxattr(int file, char* names, std::size_t size) {
  return list_names(SYS_flistxattr, file, names, size);
}

ssize_t llistxattr(const char* path, char* names, std::size_t size) {
  PathBuffer stand_in;
  const bool elsewhere = find_stand_in(path, stand_in) && ::access(stand_in.data(), F_OK) == 0;
  return list_names(SYS_llistxattr, elsewhere ? stand_in.data() : path, names, size);
}

int unlink(const char* name) noexcept {
  PathBuffer stand_in;
  const bool had_one = find_stand_in(name, stand_in, true);
  const int result = ::unlinkat(AT_FDCWD, name, 0);
  if (result == 0 && had_one) ::unlinkat(AT_FDCWD, stand_in.data(), 0);
  return result;
}
}
