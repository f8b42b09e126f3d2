#include "gateway/commands.h"

#include <fmt/format.h>

#include "os/process.h"

namespace muster::gateway {
namespace {

/// What the latest line with this key says.
Json last_with(const os::Fd& errors, const char* key) {
  const auto text = os::read_tail(errors.path(), 256U << 10);
  auto last = Json::object();
  for (const auto line : lines(text)) {
    if (auto said = Json::parse(line, nullptr, false); said.contains(key)) last = std::move(said);
  }
  return last;
}

}  // namespace

Json run_muster(const os::Path& home, const Errand& errand, const Show& show) {
  const auto in = os::memory_file(errand.input), out = os::memory_file(), errors = os::memory_file();
  // From a folder that has no muster.yaml to be picked up.
  os::Command command{.argv = {"env", "--chdir=/", os::this_program(), "--json", "--yes"},
                      .env = {"MUSTER_HOME=" + home.string(),
                              "MUSTER_CLUSTER=", fmt::format("{}={}", actor_variable, errand.actor)},
                      .in = in.get(),
                      .out = out.get(),
                      .err = errors.get(),
                      .detach = true};
  command.argv.insert(command.argv.end(), errand.words.begin(), errand.words.end());
  const auto process = os::Process::start(command);
  while (show && !process.ended(100ms)) show(last_with(errors, "doing").value("doing", ""));
  const int status = process.wait();
  if (status == 0) return Json::parse(os::read_file(out.path()));
  const auto said = last_with(errors, "error");
  throw Error(said.value("error", fmt::format("muster ended with status {}", status)),
              said.value("remedy", ""), status == 2 ? Error::Kind::input : Error::Kind::failed);
}

}  // namespace muster::gateway
