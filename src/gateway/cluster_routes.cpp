#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <semaphore>
#include <thread>

#include "gateway/commands.h"
#include "gateway/visit.h"
#include "model/cluster_file.h"

namespace muster::gateway {
namespace {

using Standings = std::map<std::string, std::optional<Standing>>;

Json cluster_view(State& state, const std::string& name, const Site& site, const Standing& standing,
                  const Operation* operation) {
  const auto provider = state.options.providers.find(site.spec.provider);
  const bool known = provider != state.options.providers.end() && !site.id.empty();
  Json view{{"name", name},
            {"provider", site.spec.provider},
            {"region", site.spec.on_cloud() ? site.spec.region : ""},
            {"state", site.id.empty() ? "absent" : name_of(site.state)},
            {"paused_because", site.note},
            {"address", known && !state.fleet.is_own(site) ? provider->second->door(site) : ""},
            {"usd_per_hour", in_dollars(total(site.charges))},
            {"one_user", site.single_account},
            {"operable", !state.fleet.is_own(site)},
            {"user", standing.user},
            {"role", standing.rank},
            {"operation", nullptr}};
  if (operation != nullptr) {
    // What went wrong with a file may quote it.
    const bool hidden =
        standing.rank != Rank::operator_rank && operation->kind == "edit" && !operation->running;
    view["operation"] = {{"kind", operation->kind},
                         {"running", operation->running},
                         {"doing", operation->doing},
                         {"error", hidden ? "the operator's change failed" : operation->error},
                         {"remedy", hidden ? "" : operation->remedy}};
  }
  return view;
}

Json clusters_view(Visit& visit, Standings& standings) {
  // In this order, an operation that has just ended cannot be missing beside the state from before it.
  const auto operations = visit.state.operations.all();
  auto clusters = visit.state.fleet.clusters();
  for (const auto& [name, operation] : operations) {
    if (!clusters.contains(name) && operation.kind == "create")
      clusters[name] = std::make_shared<Site>(Site{.spec = {.name = name, .provider = operation.provider}});
  }
  auto view = Json::array();
  for (const auto& [name, site] : clusters) {
    if (!standings.contains(site->id)) standings[site->id] = visit.standing_in(*site);
    const auto operation = operations.find(name);
    if (const auto& standing = standings[site->id])
      view.push_back(cluster_view(visit.state, name, *site, *standing,
                                  operation == operations.end() ? nullptr : &operation->second));
  }
  return view;
}

Response list_clusters(Visit& visit) {
  visit.state.fleet.ask_clouds(30s);
  const auto patience = std::chrono::seconds(visit.request.number("wait", 0, 60));
  Standings standings;
  for (const Stopwatch waited;; std::this_thread::sleep_for(200ms)) {
    const auto view = clusters_view(visit, standings);
    const auto version = digest(dump(view));
    if (version != visit.request.parameter("after") || waited.elapsed() >= patience)
      return json_response({{"version", version}, {"clusters", view}});
  }
}

Response plan(Visit& visit) {
  static std::counting_semaphore<> turns(4);
  const Errand errand{{"plan", "-f", "-"}, visit.body().at("file")};
  if (!turns.try_acquire_for(30s)) throw unavailable("too many prices are being worked out", "Try again.");
  const std::unique_ptr<decltype(turns), void (*)(decltype(turns)*)> turn(&turns,
                                                                          [](auto* own) { own->release(); });
  return json_response(run_muster(visit.state.options.home, errand));
}

std::shared_ptr<const Site> operable_site(Visit& visit) {
  const auto clusters = visit.state.fleet.clusters();
  const auto found = clusters.find(visit.names.at("cluster"));
  if (found == clusters.end())
    throw not_found(fmt::format("there is no cluster {}", in_quotes(visit.names.at("cluster"))));
  if (visit.state.fleet.is_own(*found->second))
    throw input_error("this app runs on that cluster's head, and so cannot stop or change it",
                      "Use muster on the machine that made it.");
  return found->second;
}

Errand errand_for(const Visit& visit, const Site& site, const std::string& command) {
  return {{command, "-c", site.spec.name, "--provider", site.spec.provider}, "", visit.who()};
}

Response begin(
    Visit& visit, const std::string& name, const Operation& operation, const Errand& errand,
    const std::function<void()>& then = [] {}) {
  auto& state = visit.state;
  state.operations.begin(name, operation, [&state, errand, then](const Show& show) {
    run_muster(state.options.home, errand, show);
    state.fleet.doubt();
    then();
  });
  spdlog::info("{} began to {} cluster {}", visit.who(), operation.kind, name);
  return json_response({{"name", name}}, 202);
}

Response create_cluster(Visit& visit) {
  const std::string file = visit.body().at("file");
  const auto spec = parse_cluster_file(file, "the cluster file");
  if (!visit.state.options.providers.contains(spec.provider))
    throw input_error(fmt::format("clusters on {} cannot be made from here", spec.provider));
  visit.state.fleet.doubt();
  for (const auto& [name, site] : visit.state.fleet.clusters()) {
    if (site->spec.name == spec.name)
      throw conflict(fmt::format("there is already a cluster {}", spec.name), "Choose another name.");
  }
  return begin(visit, spec.name, {"create", spec.provider}, {{"up", "-f", "-"}, file, visit.who()});
}

Response show_definition(Visit& visit) {
  const auto site = operable_site(visit);
  if (!site->wish) run_muster(visit.state.options.home, errand_for(visit, *site, "plan"));
  visit.state.fleet.doubt();
  const auto& spec = operable_site(visit)->spec;
  return json_response(
      {{"file",
        spec.file.empty() ? fmt::format("name: {}\nprovider: {}\n", spec.name, spec.provider) : spec.file}});
}

Response edit_cluster(Visit& visit) {
  const auto site = operable_site(visit);
  auto errand = errand_for(visit, *site, "up");
  errand.input = visit.body().at("file");
  errand.words.insert(errand.words.end(), {"-f", "-"});
  const auto where_it_is = [&](const auto& /*name*/, const auto& /*written*/) { return site->spec.provider; };
  if (parse_cluster_file(errand.input, "the cluster file", where_it_is).name != site->spec.name)
    throw input_error("a cluster cannot be renamed");
  return begin(visit, visit.names.at("cluster"),
               {site->state == SiteState::down ? "create" : "edit", site->spec.provider}, errand);
}

Response pause_cluster(Visit& visit) {
  const auto site = operable_site(visit);
  return begin(visit, visit.names.at("cluster"), {"pause"}, errand_for(visit, *site, "pause"));
}

Response resume_cluster(Visit& visit) {
  const auto site = operable_site(visit);
  const auto errand = errand_for(visit, *site, "resume");
  if (visit.is_operator() || !visit.identity)
    return begin(visit, visit.names.at("cluster"), {"resume"}, errand);
  if (site->state != SiteState::paused)
    throw conflict(fmt::format("cluster {} is not paused", site->spec.name));
  // They were judged by a copy of the roster, which may be from before their removal or a new password.
  const auto check_again = [&state = visit.state, site, credential = visit.identity->sites.at(site->id),
                            undo = errand_for(visit, *site, "pause")] {
    auto running = *site;
    running.state = SiteState::running;
    const auto roster = state.fleet.roster(running);
    if (roster->admit(credential, wall_time()) != nullptr) return;
    run_muster(state.options.home, undo);
    throw Error(
        fmt::format("the sign-in of {} is no longer valid, so the cluster is paused again", credential.user));
  };
  return begin(visit, visit.names.at("cluster"), {"resume"}, errand, check_again);
}

Response delete_cluster(Visit& visit) {
  const auto& name = visit.names.at("cluster");
  if (!visit.state.fleet.clusters().contains(name) && visit.state.operations.dismiss(name))
    return json_response({{"name", name}}, 202);
  const auto data = visit.request.parameter("data", "keep");
  if (data != "keep" && data != "delete") throw input_error("data is 'keep' or 'delete'");
  const auto site = operable_site(visit);
  auto errand = errand_for(visit, *site, "down");
  if (data == "delete") errand.words.emplace_back("--delete-data");
  return begin(visit, name, {"delete"}, errand);
}

}  // namespace

Handlers cluster_handlers() {
  return {{"list_clusters", list_clusters},
          {"plan", plan},
          {"create_cluster", create_cluster},
          {"show_definition", show_definition},
          {"edit_cluster", edit_cluster},
          {"pause_cluster", pause_cluster},
          {"resume_cluster", resume_cluster},
          {"delete_cluster", delete_cluster},
          {"metrics", metrics}};
}

}  // namespace muster::gateway
