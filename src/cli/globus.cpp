#include <fmt/ranges.h>
#include <unistd.h>

#include "cli/commands.h"
#include "embedded/cli.h"

namespace muster::cli {

int globus(Context& context) {
  const auto site = context.running_site();
  const bool stop = context.arguments.has("stop");
  Strings folders{"rw/shared"};
  for (const auto& files : site.spec.file_systems) folders.push_back("rw" + files.path);
  const auto script = render_script(
      embedded::globus_sh,
      {{"stop", stop ? "true" : "false"}, {"folders", fmt::format("{}", fmt::join(folders, ","))}});
  auto command = context.ssh(site).command("bash -c " + shell_quote(script), ::isatty(STDIN_FILENO) != 0);
  command.out = STDERR_FILENO;
  if (os::Process::start(command).wait() != 0) return 1;
  context.report({{"running", !stop}}, [&] {
    fmt::print(
        "{}\n",
        stop ? "The Globus endpoint is stopped."
             : "The endpoint is among your collections at https://app.globus.org, until the cluster pauses.");
  });
  return 0;
}

}  // namespace muster::cli
