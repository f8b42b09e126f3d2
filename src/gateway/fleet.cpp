#include "gateway/fleet.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "gateway/commands.h"
#include "gateway/entrances.h"
#include "os/socket.h"

namespace muster::gateway {

Clusters Fleet::clusters() {
  const std::scoped_lock lock(mutex_);
  if (since_listing_ && since_listing_->elapsed() < 200ms) return clusters_;
  std::multimap<std::string, Site> sites;
  if (options_.own) sites.emplace(options_.own->spec.name, *options_.own);
  for (const auto& entry : options_.providers) {
    for (auto& site : entry.second->list()) {
      if (!is_own(site)) sites.emplace(site.spec.name, site);
    }
  }
  clusters_.clear();
  for (auto& [name, site] : sites) {
    const auto key = sites.count(name) > 1 && !is_own(site) ? name + "." + site.spec.provider : name;
    clusters_[key] = std::make_shared<Site>(std::move(site));
  }
  since_listing_.emplace();
  return clusters_;
}

void Fleet::doubt() {
  const std::scoped_lock lock(mutex_);
  since_listing_.reset();
}

void Fleet::ask_clouds(Duration unless_within) {
  const std::scoped_lock lock(mutex_);
  if (options_.providers.empty() || asking_ || (since_asking_ && since_asking_->elapsed() < unless_within))
    return;
  std::thread([this] {
    try {
      run_muster(options_.home, {{"ls"}});
    } catch (const std::exception& error) {
      spdlog::warn("{}", printable(error.what()));
    }
    const std::scoped_lock done(mutex_);
    asking_ = false;
    since_asking_.emplace();
  }).detach();
  asking_ = true;
}

Fleet::Link& Fleet::link_to(const Site& site) {
  const std::scoped_lock lock(mutex_);
  return links_[site.id];
}

os::Fd Fleet::connect(const Site& site) {
  if (is_own(site)) return os::connect_unix(os::Path(layout::run) / layout::api_socket);
  if (site.state != SiteState::running)
    throw unavailable(fmt::format("cluster {} is {}", site.spec.name, name_of(site.state)),
                      site.state == SiteState::paused ? "Any of its members can resume it." : "");
  auto& link = link_to(site);
  const std::scoped_lock one_opener(link.opening);
  // Each try at a head that does not answer takes seconds.
  if (link.failure && link.failure->first.elapsed() < 3s) throw Error(link.failure->second);
  try {
    return os::connect_unix(options_.providers.at(site.spec.provider)->api_socket(site));
  } catch (const Error& error) {
    if (!site.spec.on_cloud())
      throw unavailable(fmt::format("the controller of {} does not answer", site.spec.name));
    ask_clouds(3s);
    throw Error(link.failure.emplace(Stopwatch(), unavailable(error.what(), error.remedy())).second);
  }
}

std::shared_ptr<const Roster> Fleet::last_roster(const Site& site) {
  if (site.state == SiteState::down) return std::make_shared<Roster>();
  auto& link = link_to(site);
  auto known = link.roster.load();
  if (known && site.state == SiteState::running) return known;
  // `muster pause` saves a newer one.
  const auto file = roster_file(options_.home, site.id);
  std::error_code missing;
  const auto saved_at = std::filesystem::last_write_time(file, missing);
  if (known && saved_at == link.roster_saved.load()) return known;
  const auto saved = Json::parse(os::read_tail(file, gibibyte), nullptr, false);
  link.roster = known = std::make_shared<const Roster>(saved.is_object() ? saved.get<Roster>() : Roster{});
  link.roster_saved = saved_at;
  return known;
}

std::shared_ptr<const Roster> Fleet::roster(const Site& site) {
  auto known = last_roster(site);
  if (site.state != SiteState::running) return known;
  try {
    const auto news =
        call(site, {.method = "GET", .path = "/api/v1/roster", .query = {{"unless", known->version}}});
    if (news.is_null()) return known;
    link_to(site).roster = known = std::make_shared<const Roster>(news.get<Roster>());
    os::replace_file(roster_file(options_.home, site.id), dump(news), 0600);
  } catch (const Error&) {
    return known;
  }
  return known;
}

}  // namespace muster::gateway
