#include "cli/web.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/addresses.h"
#include "cli/cluster_source.h"
#include "cli/commands.h"
#include "cli/converge.h"
#include "cli/people.h"
#include "gateway/entrances.h"
#include "gateway/gateway.h"
#include "model/cluster_file.h"
#include "model/file_values.h"
#include "model/roster.h"
#include "os/socket.h"

namespace muster::cli {
namespace {

Strings list_in(const Context& context, const char* option) {
  Strings items;
  const auto text = context.arguments.value(option).value_or("");
  for (const auto item : split(text, ",")) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

void read_listen(const std::string& text, gateway::Options& options) {
  const auto parts = split(text, ":");
  const auto port = parse_integer(parts.back());
  const std::string address(parts.size() == 1 || parts[0].empty() || parts[0] == "localhost" ? "127.0.0.1"
                                                                                             : parts[0]);
  if (parts.size() > 2 || !port || *port < 0 || *port > 65535 ||
      address.find_first_not_of("0123456789.") != std::string::npos) {
    throw input_error(fmt::format("{} is not an IPv4 address and a port", in_quotes(text)),
                      "Write it like 127.0.0.1:8642, or 0.0.0.0:8443 for every address.");
  }
  checked_range(address);
  options.address = address;
  options.port = static_cast<std::uint16_t>(*port);
}

gateway::Options options_in(const Context& context) {
  gateway::Options options{.home = context.backends.home,
                           .providers = context.providers(),
                           .certificate = read_certificate(list_in(context, "certificate")),
                           .acme_email = checked_email(context.arguments.value("acme").value_or(""))};
  if (const auto listen = context.arguments.value("listen")) read_listen(*listen, options);
  for (const auto& range : list_in(context, "allow")) options.allow.push_back(checked_range(range));
  for (const auto& name : list_in(context, "name"))
    options.names.push_back(
        lower(file_values::checked_word(name, "a host name", "-.", 200, "lab.example.org.")));
  if (!options.acme_email.empty() && (options.names.empty() || !options.certificate.empty()))
    throw input_error("--acme needs --name, and takes the place of --certificate");
  if (options.on_loopback()) return options;

  const auto own = os::own_addresses();
  options.names.push_back(options.address != "0.0.0.0" ? options.address
                          : own.empty()                ? "127.0.0.1"
                                                       : own[0]);
  if (options.allow.empty()) {
    // The user's own address, if they have come here by ssh.
    if (const auto client = os::environment("SSH_CLIENT"))
      options.allow.emplace_back(split(split(*client, " ")[0], "%")[0]);
    fmt::print(stderr,
               "Only this machine{} may connect. Let others with --allow, as in --allow 192.0.2.0/24.\n",
               options.allow.empty() ? "" : " and " + options.allow[0]);
  }
  options.allow.insert(options.allow.end(), own.begin(), own.end());
  return options;
}

void hand_over_link(const Context& context, const std::string& url, const std::string& place,
                    const std::string& fingerprint) {
  const auto link = gateway::one_time_link(context.backends.home, url) + place;
  if (context.arguments.has("json")) {
    fmt::print("{}\n", dump({{"url", url},
                             {"link", link},
                             {"fingerprint", fingerprint.empty() ? Json() : Json(fingerprint)}}));
  } else {
    fmt::print("Open this link, which works once:\n\n  {}\n\n", link);
    if (!fingerprint.empty())
      fmt::print("Browsers will warn of its self-signed certificate, whose SHA-256 is\n{}\n", fingerprint);
  }
  std::fflush(stdout);
  const bool on_desktop = os::environment("DISPLAY") || os::environment("WAYLAND_DISPLAY");
  if (!on_desktop || ::isatty(STDOUT_FILENO) == 0 || !os::find_program("xdg-open")) return;
  const auto nothing = os::open("/dev/null", O_RDWR);
  os::Process::start({.argv = {"setsid", "--fork", "xdg-open", link},
                      .in = nothing.get(),
                      .out = nothing.get(),
                      .err = nothing.get()})
      .wait();
}

/// A control point is a cluster without nodes, whose head serves the app and may make other clusters.
int deploy(Context& context) {
  const auto provider = checked_provider(context.arguments.value("deploy").value_or(""));
  const auto file = context.arguments.has("file") ? described_cluster(context) : std::nullopt;
  if (provider == "local") throw input_error("--deploy is for a cloud", "On this machine, use --listen.");
  for (const char* option : {"listen", "name", "certificate", "acme"}) {
    if (context.arguments.has(option))
      throw input_error(fmt::format("--{} does not go with --deploy", option),
                        "Give 'dns:' and 'web:' in a file, with -f.");
  }
  auto wish = file.value_or(parse_cluster_file(
      fmt::format("{{name: {}, provider: {}, storage: {{data: {{size: 10G}}}}, budget: 250}}",
                  context.named_cluster().value_or("control"), provider),
      "the control point"));
  wish.provider = provider;
  wish.web.serve = wish.web.control_point = true;
  wish.pause_after.reset();
  if (std::exchange(wish.automatic, false)) wish.groups[0].max = 0;
  for (const auto& range : list_in(context, "allow")) wish.allow.push_back(checked_range(range));
  context.arguments.options["provider"] = provider;

  const auto lock = context.lock(wish.name);
  context.discover(wish.name, true);
  if (const auto there = context.find(wish.name); there && there->wish && !there->spec.web.control_point)
    throw input_error(fmt::format("cluster {} is not a control point", wish.name),
                      "Give it another name with -c.");
  const auto plan = make_plan(context, wish);
  approve(context, plan);
  const auto site = converge(context, plan, true);
  const auto url = app_url(context, site);
  const auto link = invitations(context, site, url, {site.owner}).at(0).value("link", "");
  context.report({{"name", wish.name}, {"url", url}, {"link", link}}, [&] {
    fmt::print(
        "The control point is at {}. Open this link, which works once, to choose your password:\n\n  {}\n",
        url, link);
  });
  return 0;
}

}  // namespace

void open_app(const Context& context, const std::string& place) {
  const auto options = options_in(context);
  const auto given = [&](const char* option) { return context.arguments.has(option); };
  if (const auto running = gateway::announced(options.home);
      !running.empty() &&
      std::ranges::none_of(std::array{"listen", "allow", "name", "certificate", "acme"}, given))
    return hand_over_link(context, running[0], place, "");
  gateway::serve(options, [&](const std::string& url, const std::string& fingerprint) {
    hand_over_link(context, url, place, fingerprint);
    fmt::print(stderr,
               "`muster web` in another terminal gives a new link. Ctrl-C closes the app and the way to "
               "notebooks, and leaves clusters and jobs as they are.\n");
  });
}

int web(Context& context) {
  if (context.arguments.has("deploy")) return deploy(context);
  open_app(context);
  return 0;
}

}  // namespace muster::cli
