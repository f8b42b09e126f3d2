#include <fmt/format.h>
#include <unistd.h>

#include "cli/context.h"
#include "gateway/commands.h"
#include "os/socket.h"

namespace muster::cli {
namespace {

/// Not for users: what ssh and the shell's completion call.
int internal(const Strings& words, Backends& backends) {
  Context context({}, backends);
  if (words.size() >= 4 && (words[1] == "dial" || words[1] == "host-key")) {
    context.arguments.options = {{"provider", words[2]}, {"cluster", words[3]}};
    const auto site = context.running_site();
    const auto login = words.size() > 4 ? Login{.address = words[4]} : context.log_in(site);
    words[1] == "dial" ? os::send_descriptor(STDOUT_FILENO, context.sites(site).dial(site, login.address))
                       : fmt::print("* {}\n", login.host_key);
  } else if (words.size() > 2 && words[1] == "complete") {
    for (const auto& word : complete({words.begin() + 2, words.end()}, context)) fmt::print("{}\n", word);
  } else {
    throw input_error("unknown internal command");
  }
  return 0;
}

}  // namespace

int run_command_line(const Strings& words, Backends& backends) {
  if (!words.empty() && words[0] == "internal") return internal(words, backends);
  auto arguments = parse(words.empty() ? Strings{"--help"} : words);
  if (!arguments) return words.empty() ? 2 : 0;
  Context context(std::move(*arguments), backends);
  return context.arguments.command->run(context);
}

int complain(const std::exception& error) {
  std::fflush(stdout);
  const auto* known = dynamic_cast<const Error*>(&error);
  const auto remedy = known != nullptr ? known->remedy() : "";
  if (os::environment(gateway::actor_variable)) {
    fmt::print(stderr, "{}\n", dump({{"error", error.what()}, {"remedy", remedy}}));
  } else {
    fmt::print(stderr, "muster: {}\n{}", error.what(), remedy.empty() ? "" : remedy + "\n");
  }
  using enum Error::Kind;
  const auto kind = known != nullptr ? known->kind() : failed;
  return kind == input || kind == not_found || kind == conflict || kind == too_large ? 2 : 1;
}

}  // namespace muster::cli
