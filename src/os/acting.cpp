#include "os/acting.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "os/file.h"

namespace muster::os {

// The system calls, because libc's wrappers change every thread. Only the effective ids change, so the user
// can neither signal nor trace the thread.
Acting::Acting(uid_t user, const std::vector<gid_t>& groups) : switched_(::getuid() == 0) {
  if (!switched_) return;
  check(::syscall(SYS_setgroups, groups.size(), groups.data()), "take a user's groups");
  check(::syscall(SYS_setresgid, -1, user, -1), "take a user's group");
  check(::syscall(SYS_setresuid, -1, user, -1), "take a user's rights");
}

Acting::~Acting() {
  if (switched_ && (::syscall(SYS_setresuid, -1, 0, -1) < 0 || ::syscall(SYS_setresgid, -1, 0, -1) < 0 ||
                    ::syscall(SYS_setgroups, 0, nullptr) < 0))
    std::abort();
}

}  // namespace muster::os
