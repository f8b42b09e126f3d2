#include "cli/stopping.h"

#include <fmt/format.h>

#include "cli/statement.h"
#include "gateway/entrances.h"
#include "os/socket.h"

namespace muster::cli {

std::optional<Json> open_jobs(const Context& context, const Site& site) {
  try {
    return context.call(site, {.method = "GET", .path = "/api/v1/queue", .query = {{"ended", "0"}}})
        .at("jobs");
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string how_to_resume(const Site& site) {
  if (site.note.starts_with(budget_reason)) return std::string(raise_budget);
  return fmt::format("Run `muster resume -c {}`.", site.spec.name);
}

std::string mention(const Json& job) {
  return fmt::format("{} ({})", job.value("id", ""), printable(job.value("name", "")));
}

void forget_cluster(const Context& context, const Site& site) {
  if (!context.sites(site).find(site.spec.name)) forget_statement(context, site);
  std::filesystem::remove(gateway::roster_file(context.backends.home, site.id));
}

void shut_down(const Context& context, const Site& site, bool keep_queue) {
  const auto connect = [&] { return os::connect_unix(context.sites(site).api_socket(site)); };
  try {
    const auto roster = os::http::call(connect(), {.method = "GET", .path = "/api/v1/roster"});
    const auto last =
        os::http::call(connect(), signed_by_actor({.method = "POST",
                                                   .path = "/api/v1/shutdown",
                                                   .query = {{"queue", keep_queue ? "keep" : "drop"}}}));
    keep_statement(context, site, last);
    os::replace_file(gateway::roster_file(context.backends.home, site.id), dump(roster), 0600);
  } catch (const Error&) {
    return;  // stopping the machines works without the controller
  }
}

}  // namespace muster::cli
