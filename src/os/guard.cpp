#include "os/guard.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>

namespace muster::os {
namespace {

/// From now on, each connect(2) of this thread and of what it starts waits for an answer on the result.
Fd intercept_connections() {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_connect, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{rules.size(), rules.data()};
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "watch connections");
  return Fd(check(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program),
                  "watch connections"));
}

bool is_permitted(const seccomp_notif& call, const MayConnect& may_connect) {
  union {
    sockaddr_in four;
    sockaddr_in6 six;
  } to{.six = {}};
  const auto size = std::min<std::size_t>(static_cast<socklen_t>(call.data.args[2]), sizeof to);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
  const iovec here{&to, size}, there{reinterpret_cast<void*>(call.data.args[1]), size};
  if (::process_vm_readv(static_cast<pid_t>(call.pid), &here, 1, &there, 1, 0) < 0) return false;
  if (to.four.sin_family != AF_INET && to.four.sin_family != AF_INET6) return true;
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (to.four.sin_family == AF_INET) {
    ::inet_ntop(AF_INET, &to.four.sin_addr, text.data(), text.size());
  } else {
    const bool mapped = IN6_IS_ADDR_V4MAPPED(&to.six.sin6_addr);
    ::inet_ntop(mapped ? AF_INET : AF_INET6, &to.six.sin6_addr.s6_addr[mapped ? 12 : 0], text.data(),
                text.size());
  }
  return may_connect(text.data(), ntohs(to.four.sin_port));
}

void answer_connection(const Fd& calls, const MayConnect& may_connect) {
  seccomp_notif call{};
  if (::ioctl(calls.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
  const bool permitted = is_permitted(call, may_connect);
  seccomp_notif_resp reply{call.id, 0, permitted ? 0 : -EACCES,
                           permitted ? static_cast<__u32>(SECCOMP_USER_NOTIF_FLAG_CONTINUE) : 0};
  ::ioctl(calls.get(), SECCOMP_IOCTL_NOTIF_SEND, &reply);
}

}  // namespace

Result run_guarded(Command command, const MayConnect& may_connect, const std::stop_token& stop) {
  const auto nothing = open("/dev/null", O_RDWR);
  const Fd complaints(check(::memfd_create("muster", MFD_CLOEXEC), "make a temporary file"));
  command.in = command.out = nothing.get();
  command.err = complaints.get();

  // A filter cannot be taken off, so it goes on a thread that ends with the command.
  std::promise<Fd> intercepted;
  auto listener = intercepted.get_future();
  auto status = std::async(std::launch::async, [&] {
    try {
      intercepted.set_value(intercept_connections());
    } catch (...) {
      intercepted.set_exception(std::current_exception());
      return 1;
    }
    const auto process = Process::start(command);
    const std::stop_callback on_stop(stop, [&] { process.signal(SIGTERM); });
    return process.wait();
  });
  const auto calls = listener.get();
  while (status.wait_for(0s) != std::future_status::ready) {
    pollfd waiting{calls.get(), POLLIN, 0};
    if (::poll(&waiting, 1, 100) > 0 && (waiting.revents & POLLIN) != 0)
      answer_connection(calls, may_connect);
  }
  return {status.get(), "", read_tail(complaints.path(), 4096)};
}

}  // namespace muster::os
