#include "providers/local/readings.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>
#include <sys/times.h>
#include <unistd.h>

#include "base/text.h"
#include "os/file.h"

namespace muster::local {
namespace {

struct Task {
  pid_t pid = 0;
  std::int64_t ticks = 0;  ///< with those of its children that have ended
  Bytes resident = 0;
};

std::multimap<pid_t, Task> tasks_by_parent() {
  std::multimap<pid_t, Task> all;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = parse_integer(entry.path().filename().string());
    const os::Fd file(pid ? ::open((entry.path() / "stat").c_str(), O_RDONLY | O_CLOEXEC) : -1);
    std::array<char, 1024> bytes;
    const auto size = file ? ::read(file.get(), bytes.data(), bytes.size()) : 0;
    if (size <= 0 || !pid) continue;
    // As proc(5) numbers them, from 3. The name before that may hold anything.
    const std::string_view text(bytes.data(), size);
    const auto fields = split(text.substr(text.rfind(')') + 2), " ");
    const auto field = [&](std::size_t number) { return parse_integer(fields.at(number - 3)).value_or(0); };
    all.emplace(field(4), Task{static_cast<pid_t>(*pid), field(14) + field(15) + field(16) + field(17),
                               field(24) * ::getpagesize()});
  }
  return all;
}

}  // namespace

std::map<std::string, Reading> read_machines(const std::map<std::string, Shape>& machines) {
  const auto tasks = tasks_by_parent();
  std::map<pid_t, Task> firsts;
  for (auto [each, end] = tasks.equal_range(::getpid()); each != end; ++each)
    firsts[each->second.pid] = each->second;
  std::map<std::string, Reading> readings;
  for (const auto& [id, shape] : machines) {
    auto& reading = readings[id] = {.all_ticks = ::times(nullptr) * shape.cpus, .memory = shape.memory};
    for (std::vector left{firsts[shape.first]}; !left.empty() && left.back().pid != 0;) {
      const auto task = left.back();
      left.pop_back();
      reading.busy_ticks += task.ticks;
      reading.memory_used += task.resident;
      for (auto [child, end] = tasks.equal_range(task.pid); child != end; ++child)
        left.push_back(child->second);
    }
    if (struct statvfs disk{}; ::statvfs(fmt::format("/proc/{}/root/tmp", shape.first).c_str(), &disk) == 0) {
      reading.disk = static_cast<Bytes>(disk.f_blocks * disk.f_frsize);
      reading.disk_used = reading.disk - static_cast<Bytes>(disk.f_bavail * disk.f_frsize);
    }
  }
  return readings;
}

}  // namespace muster::local
