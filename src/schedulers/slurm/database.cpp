#include "schedulers/slurm/database.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "embedded/slurm.h"
#include "os/socket.h"
#include "schedulers/slurm/paths.h"

namespace muster::slurm {
namespace {

constexpr auto start_unasked_after = 2min;
/// The history of some 1,500 jobs, whose records slurmctld holds in memory until the database runs.
constexpr std::uintmax_t start_unasked_at = 250'000;
constexpr int failures_until_set_aside = 3;
/// Ends the script as SIGKILL does, but counts as a failure. Being killed says nothing about the data.
constexpr int found_faulty = SIGUSR1;

os::Path database_script() { return paths::accounting_run() / "database.sh"; }
os::Path database_log() { return paths::accounting() / "log"; }

os::Process start_database(bool hurry) {
  os::cap_log(database_log(), mebibyte);
  const auto log = os::open(database_log(), O_WRONLY | O_CREAT | O_APPEND);
  return os::Process::start(
      {.argv = {"setpriv", "--pdeathsig", "KILL", "bash", database_script(), "serve", hurry ? "0" : "19"},
       .out = log.get(),
       .err = log.get(),
       .detach = true});
}

std::uintmax_t history_size() {
  std::error_code unreadable;
  const auto size = std::filesystem::file_size(paths::history(), unreadable);
  return unreadable ? 0 : size;
}

void complain(std::string_view problem) { fmt::print(stderr, "accounting: {}\n", problem); }

}  // namespace

Database::Database(const std::map<std::string, std::string>& values) {
  const auto run = paths::accounting_run();
  std::filesystem::create_directories(run);
  std::filesystem::permissions(run, std::filesystem::perms::owner_all);
  os::replace_file(database_script(), render_script(embedded::database_sh, values));
  os::replace_file(run / "mariadb.conf", render(embedded::mariadb_conf, values));
  os::replace_file(run / "slurmdbd.conf", render(embedded::slurmdbd_conf, values));
  os::replace_file(run / "catch_up.sql", embedded::catch_up_sql);
  keeper_ = std::thread([this] { keep_running(); });
}

void Database::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    if (script_) script_->signal(SIGKILL);
  }
  changed_.notify_all();
  if (keeper_.joinable()) keeper_.join();
}

void Database::keep_running() {
  std::unique_lock lock(mutex_);
  const Stopwatch waited;
  const auto known = history_size();
  while (!changed_.wait_for(lock, 2s, [&] { return wanted_ || stopped_; }) &&
         waited.elapsed() < start_unasked_after)
    wanted_ = history_size() > known + start_unasked_at;
  while (!stopped_) {
    try {
      if (failures_ == failures_until_set_aside) {
        const auto said = os::output_of({.argv = {"bash", database_script(), "set_aside"}});
        if (!said.empty()) complain(trim(said));
      }
      unhurried_ = !wanted_ && !std::filesystem::exists(paths::accounting() / "database");
      const auto& script = script_.emplace(start_database(!unhurried_));
      starts_ += 1;
      const Stopwatch running;
      lock.unlock();
      const int status = script.wait();
      lock.lock();
      if (stopped_) return;
      if (running.elapsed() > 10min) failures_ = 0;
      if (status != 128 + SIGKILL && status != 0) ++failures_;
      complain(fmt::format("the database ended with status {}; see {}", status, database_log().string()));
    } catch (const std::exception& error) {
      if (!lock.owns_lock()) lock.lock();
      ++failures_;
      complain(error.what());
    }
    script_.reset();
    changed_.wait_for(lock, 100ms * (1 << std::min(failures_, 10)), [&] { return stopped_; });
  }
}

bool Database::catch_up(const Stopwatch& asked, int start) {
  const std::scoped_lock one_at_a_time(catching_up_);
  if (caught_up_ && caught_up_->elapsed() < asked.elapsed()) return true;
  const Stopwatch started;
  const auto result = os::run({.argv = {"bash", database_script(), "catch_up"}}, {}, 1h);
  const std::scoped_lock lock(mutex_);
  if (!result.err.empty() && !stopped_) complain(lines(result.err).back());
  if (result.status == 0) {
    caught_up_ = started;
    failures_ = 0;
  } else if (script_ && start == starts_) {
    script_->signal(found_faulty);
  }
  return result.status == 0;
}

os::Fd Database::connect() {
  const Stopwatch asked;
  std::unique_lock lock(mutex_);
  wanted_ = true;
  changed_.notify_all();
  // A priority cannot be raised again.
  if (std::exchange(unhurried_, false) && script_ &&
      !std::filesystem::exists(paths::accounting() / "database"))
    script_->signal(SIGKILL);

  // Slurm's commands wait for MessageTimeout and 35 seconds more.
  while (!stopped_ && asked.elapsed() < 65s) {
    const int start = starts_;
    lock.unlock();
    try {
      auto slurmdbd = os::connect_tcp("127.0.0.1", ports::database);
      if (catch_up(asked, start)) return slurmdbd;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is not listening yet
    }
    lock.lock();
    changed_.wait_for(lock, 100ms, [&] { return stopped_; });
  }
  return {};
}

}  // namespace muster::slurm
