#include "cli/stopping.h"

#include <fmt/format.h>

#include "cli/statement.h"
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

void shut_down(const Context& context, const Site& site, bool keep_queue) {
  try {
    const auto last = os::http::call(os::connect_unix(context.sites(site).api_socket(site)),
                                     signed_by_actor({.method = "POST",
                                                      .path = "/api/v1/shutdown",
                                                      .query = {{"queue", keep_queue ? "keep" : "drop"}}}));
    keep_statement(context, site, last);
  } catch (const Error&) {
    return;  // stopping the machines works without the controller
  }
}

}  // namespace muster::cli
