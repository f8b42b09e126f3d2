#include "cli/converge.h"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include "cli/stopping.h"
#include "cli/terminal.h"
#include "model/json.h"
#include "model/roster.h"
#include "os/socket.h"

namespace muster::cli {
namespace {

/// The user's own name, where it can be an account's and is not one of the system's.
std::string owner_name() {
  const auto* account = ::getpwuid(::geteuid());
  const std::string name = ::geteuid() == 0     ? os::environment("SUDO_USER").value_or("")
                           : account != nullptr ? account->pw_name
                                                : "";
  return is_user_name(name) ? name : "researcher";
}

/// An export that was cut off leaves machines that are set up for nothing else.
void end_export(const Context& context, const std::optional<Site>& site) {
  if (!site || !site->spec.only_data || !site->may_run_jobs()) return;
  shut_down(context, *site, true);
  context.sites(*site).stop(*site, Progress().shower());
}

using Start = std::vector<Finding> (Sites::*)(Site&, bool, const Show&);

Site bring_up(const Context& context, Site site, Start start, bool wait) {
  const bool was_running = site.state == SiteState::running;
  Progress progress;
  for (const auto& warning : (context.sites(site).*start)(site, wait, progress.shower())) {
    progress.clear();
    warn(warning);
  }
  if (site.state != SiteState::running) return site;
  const auto& spec = site.spec;
  auto status = context.call(site, {.method = "PUT", .path = "/api/v1/cluster", .body = dump(spec)});
  if (const auto why = status.at("budget").at("stopping"); !why.is_null()) {
    if (was_running) return site;  // its jobs get their time to checkpoint
    shut_down(context, site, true);
    context.sites(site).stop(site, progress.shower());
    throw Error(fmt::format("cluster {} is paused, because {}", spec.name, why.get<std::string>()),
                std::string(raise_budget));
  }
  const Stopwatch waited;
  const bool ready = os::eventually(spec.boot_delay + spec.boot_timeout + 1min, [&] {
    const Strings waiting_for = status.at("waiting_for");
    if (!wait || waiting_for.empty()) return true;
    for (const auto& problem : status.at("problems")) {
      if (problem.at("blocking") || (waiting_for[0] == "the scheduler" && waited.elapsed() > 10s)) {
        throw Error(problem.at("message"), problem.at("remedy"));
      }
    }
    progress.show("Waiting for " + listed(waiting_for));
    status = context.call(site, {.method = "GET", .path = "/api/v1/status"});
    return false;
  });
  if (!ready)
    throw Error(fmt::format("cluster {} is still not ready", spec.name),
                "See `muster status` and `muster events`.");
  return site;
}

}  // namespace

Site converge(const Context& context, const Plan& plan, bool wait) {
  end_export(context, context.sites(plan.wish.provider).find(plan.wish.name));
  return bring_up(context, context.sites(plan.wish.provider).record(plan.wish, plan.quote.spec, owner_name()),
                  &Sites::start, wait);
}

Site wake(const Context& context, Site site, bool wait) {
  if (site.spec.only_data) {
    end_export(context, site);
    site = context.sites(site).find(site.spec.name).value_or(site);
    site.spec.only_data = false;
  }
  return bring_up(context, std::move(site), &Sites::resume, wait);
}

Json status_of(const Context& context, const Site& site) {
  Json status{{"name", site.spec.name},
              {"provider", site.spec.provider},
              {"state", site.state},
              {"nodes", Json::array()},
              {"controller_pid", nullptr}};
  if (site.state == SiteState::running) {
    try {
      status.update(context.call(site, {.method = "GET", .path = "/api/v1/status"}));
    } catch (const Error&) {
      // It may have paused itself just now.
      const auto now = context.sites(site).find(site.spec.name);
      if (!now || now->state == SiteState::running) throw;
      return status_of(context, *now);
    }
    // The controller cannot tell its own number out here, but the kernel can.
    os::eventually(15s, [&] {
      if (site.spec.on_cloud()) return true;
      try {
        status["controller_pid"] =
            os::peer_process(os::connect_unix(context.sites(site).api_socket(site)).get());
        return true;
      } catch (const Error&) {
        return context.sites(site).find(site.spec.name).value_or(Site{}).state != SiteState::running;
      }
    });
  }
  if (site.spec.on_cloud()) status["region"] = site.spec.region;
  if (site.state != SiteState::running) status["usd_per_hour"] = in_dollars(total(site.charges));
  status["paused_because"] = site.note.empty() ? Json() : Json(site.note);
  status["data"] = site.data;
  status["user"] = site.owner;
  return status;
}

}  // namespace muster::cli
