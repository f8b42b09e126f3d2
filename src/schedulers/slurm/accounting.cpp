#include "schedulers/slurm/accounting.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <utility>

#include "os/socket.h"
#include "schedulers/slurm/paths.h"

namespace muster::slurm {
namespace {

/// Each has two threads here and one in MariaDB. More wait their turn.
constexpr long most_clients = 200;

}  // namespace

Accounting::Accounting(const std::map<std::string, std::string>& values)
    : database_(std::make_shared<Database>(values)), acceptor_([this] { accept_clients(); }) {}

Accounting::~Accounting() {
  closing_.write = {};
  acceptor_.join();
  database_->stop();
}

void Accounting::accept_clients() {
  os::Fd listener;
  std::array<pollfd, 2> events{{{closing_.read.get(), POLLIN, 0}, {-1, POLLIN, 0}}};
  while (events[0].revents == 0) {
    int rest = 0;
    try {
      if (!listener) listener = os::listen_tcp("0.0.0.0", ports::accounting);
      if (events[1].revents != 0) {
        std::thread([database = database_, client = os::accept(listener)] {
          if (const auto slurmdbd = database->connect()) os::relay(client.get(), slurmdbd.get());
        }).detach();
      }
      if (database_.use_count() > most_clients) rest = 100;
    } catch (const std::exception& error) {
      fmt::print(stderr, "accounting: {}\n", error.what());
      rest = 5000;
    }
    events[1] = {rest == 0 ? listener.get() : -1, POLLIN, 0};
    ::poll(events.data(), events.size(), rest == 0 ? -1 : rest);
  }
}

void close_history() {
  // slurmctld writes this file every few minutes, and at each change to a job.
  struct stat saved{};
  if (::stat((paths::state() / "queue/job_state").c_str(), &saved) < 0) return;
  os::write_all(os::open(paths::history(), O_WRONLY | O_CREAT | O_APPEND).get(),
                fmt::format("\n0\t{}\t{}\n", std::time(nullptr), saved.st_mtime));
}

}  // namespace muster::slurm
