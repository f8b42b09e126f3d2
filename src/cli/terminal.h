#pragma once

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/text.h"
#include "model/site.h"
#include "os/process.h"

namespace muster::cli {

/// Prints rows in aligned columns. The first row is the heading.
void print_table(const std::vector<Strings>& rows);

/// On standard error, with its remedy.
void warn(const Finding& finding);

/// The first Ctrl-C from now on is only noted; a second ends this command as usual.
void catch_one_interrupt();
bool interrupted();

/// What a slow command is doing, on standard error: one live line on a terminal, and otherwise a plain line
/// for each change. It has no thread, so it moves when it is told something.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(const std::string& doing);

  std::function<void(const std::string&)> shower() {
    return [this](const auto& doing) { show(doing); };
  }
  /// On a terminal, this rsync will show the bytes, the rate and the time that is left.
  os::Command watching(os::Command rsync);
  /// Makes room for other output.
  void clear();
  /// Leaves the live line standing, and goes on below it.
  void keep();

 private:
  bool live_;
  std::string shown_;
  Stopwatch running_;
};

}  // namespace muster::cli
