#include "cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/units.h"
#include "gateway/commands.h"
#include "os/process.h"

namespace muster::cli {

namespace {

volatile std::sig_atomic_t interrupt_came = 0;

}  // namespace

void catch_one_interrupt() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupt_came = 1; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  ::sigaction(SIGINT, &action, nullptr);
}

bool interrupted() { return interrupt_came != 0; }

void warn(const Finding& finding) {
  fmt::print(stderr, "{}: {}\n", finding.level == Finding::Level::error ? "Problem" : "Warning",
             printable(finding.message));
  if (!finding.remedy.empty()) fmt::print(stderr, "{}\n", finding.remedy);
}

void print_table(const std::vector<Strings>& rows) {
  // One long job name should not push every row off the screen.
  constexpr std::size_t widest = 40;
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::min(widest, std::max(widths.at(i), row[i].size()));
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:<{}}  ", printable(row[i]), widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

Progress::Progress() : live_(::isatty(STDERR_FILENO) != 0 && os::environment("TERM") != "dumb") {}

void Progress::show(const std::string& doing) {
  if (live_) {
    winsize window{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const auto elapsed = running_.elapsed();
    const auto line = fmt::format("{} {} ({})", R"(-\|/)"[elapsed / 100ms % 4], printable(doing),
                                  format_duration(std::chrono::floor<std::chrono::seconds>(elapsed)));
    fmt::print(stderr, "\r{}\033[K", line.substr(0, window.ws_col > 1 ? window.ws_col - 1 : 79));
  } else if (doing != shown_) {
    fmt::print(stderr, "{}\n",
               os::environment(gateway::actor_variable) ? dump({{"doing", doing}}) : printable(doing));
  }
  shown_ = doing;
}

os::Command Progress::watching(os::Command rsync) {
  if (!live_) return rsync;
  keep();
  rsync.argv.insert(rsync.argv.begin() + 1, {"--info=progress2", "--no-inc-recursive", "--human-readable"});
  rsync.out = 2;
  return rsync;
}

void Progress::keep() {
  if (live_ && !shown_.empty()) fmt::print(stderr, "\r{}\033[K\n", printable(std::exchange(shown_, {})));
}

void Progress::clear() {
  if (!live_ || shown_.empty()) return;
  std::fputs("\r\033[K", stderr);
  shown_.clear();
}

}  // namespace muster::cli
