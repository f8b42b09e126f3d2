#include "api/routes.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/submission.h"
#include "api/views.h"
#include "control/books.h"
#include "control/enrolment.h"
#include "control/explain.h"
#include "control/recover.h"
#include "model/cluster_file.h"
#include "model/json.h"

namespace muster::api {
namespace {

constexpr int most_rows = 1'000'000;

std::string text(const Call& call, const std::string& key, const std::string& fallback = {}) {
  const auto found = call.request.query.find(key);
  return found == call.request.query.end() ? fallback : found->second;
}

int number(const Call& call, const std::string& key, int fallback, int most) {
  const auto value = parse_integer(text(call, key, std::to_string(fallback)));
  if (!value || *value < 0 || *value > most)
    throw input_error(fmt::format("{} must be a whole number from 0 to {}", key, most));
  return static_cast<int>(*value);
}

Duration patience(const Call& call) { return std::chrono::seconds(number(call, "wait", 0, 60)); }

Json status(const Call& call, const std::string& /*unused*/) {
  return status_view(call.cluster, call.controller.last_pass());
}

Json put_cluster(const Call& call, const std::string& /*unused*/) {
  const ClusterSpec spec = Json::parse(call.request.body);
  check_spec(spec);
  if (spec.name != call.cluster.store.spec().name) throw input_error("a cluster cannot be renamed");
  call.controller.note_login();
  control::apply(call.cluster, spec);
  call.controller.catch_up_nodes();
  return status(call, "");
}

Json shut_down(const Call& call, const std::string& /*unused*/) {
  call.controller.shut_down(text(call, "queue", "keep") != "drop");
  const auto last = control::statement(call.cluster.store, call.cluster.now());
  call.exit();
  return last;
}

Json cost(const Call& call, const std::string& /*unused*/) {
  call.controller.catch_up_ledger();
  return control::statement(call.cluster.store, call.cluster.now());
}

Json events(const Call& call, const std::string& /*unused*/) {
  const auto after = parse_integer(text(call, "after"));
  const int limit = number(call, "limit", 1000, most_rows);
  std::vector<Event> found;
  call.cluster.store.wait(patience(call),
                          [&] { return !(found = call.cluster.store.events(after, limit)).empty(); });
  return {{"events", found}};
}

Json log_in(const Call& call, const std::string& /*unused*/) {
  call.controller.note_login();
  std::optional<Node> best;
  // The lowest number, which is the last to be removed.
  for (const auto& node : call.cluster.store.live_nodes()) {
    if (node.role != Role::login || node.state != NodeState::ready) continue;
    if (!best || number_of(node.name) < number_of(best->name)) best = node;
  }
  if (!best && !call.cluster.store.spec().on_cloud())
    throw unavailable("no login node is up", "`muster status` shows why.");
  auto login = call.cluster.boot.authorize(Json::parse(call.request.body).at("public_key"),
                                           best ? Role::login : Role::head);
  login.address = best ? best->address : call.cluster.provider.head_address();
  return login;
}

Json list_jobs(const Call& call, const std::string& /*unused*/) {
  call.controller.catch_up_jobs();
  auto jobs = call.cluster.store.ended_jobs(number(call, "ended", 20, most_rows));
  std::ranges::move(call.cluster.store.open_jobs(), std::back_inserter(jobs));
  std::ranges::sort(jobs, {}, [](const Job& job) { return std::pair(parse_integer(job.batch), job.id); });
  return {{"jobs", jobs_view(jobs)}};
}

Json submit(const Call& call, const std::string& /*unused*/) { return submit_job(call); }

Json show_job(const Call& call, const std::string& label) {
  auto& store = call.cluster.store;
  // Someone who follows a job asks again and again, and should not make the tracker run without rest.
  if (store.jobs_called(label, 1).empty() || patience(call) == 0s) call.controller.catch_up_jobs();
  const auto counts = [&] {
    return store.count_jobs(control::find_jobs(store, label, 1)[0].label.ends_with(']')
                                ? std::string(split(label, "_")[0])
                                : label);
  };
  const auto finished = [](const auto& states) {
    return std::ranges::all_of(states, [](const auto& entry) { return ended(entry.first); });
  };
  const auto before = counts();
  auto now = before;
  store.wait(patience(call), [&] { return (now = counts()) != before || finished(now); });
  return {{"ended", finished(now)},
          {"counts", counts_view(now)},
          {"jobs", jobs_view(control::find_jobs(store, label, number(call, "limit", 100, most_rows)))}};
}

Json cancel(const Call& call, const std::string& label) {
  call.controller.catch_up_jobs();
  int open = 0;
  for (const auto& job : control::find_jobs(call.cluster.store, label, most_rows))
    open += ended(job.state) ? 0 : job.tasks;
  if (open > 0) call.cluster.scheduler.cancel(label);
  control::cancel_output(call.cluster.store, label);
  return {{"id", label}, {"cancelled", open > 0}};
}

Json why(const Call& call, const std::string& subject) {
  call.controller.catch_up_jobs();
  const bool job = std::isdigit(static_cast<unsigned char>(subject[0])) != 0;
  const auto answer =
      job ? control::explain_job(call.cluster, subject) : control::explain_node(call.cluster, subject);
  return {{"subject", answer.subject}, {"state", answer.state}, {"why", answer.why}, {"next", answer.next}};
}

/// Its latest few lives, since a node that fails is replaced under the same name.
Json node_log(const Call& call, const std::string& name) {
  auto lives = call.cluster.store.lives_of(name, 5);
  if (lives.empty()) control::explain_node(call.cluster, name);  // throws if there is no such name
  std::ranges::reverse(lives);
  auto view = Json::array();
  for (const auto& life : lives) {
    view.push_back({{"started", life.created},
                    {"started_because", life.started_because},
                    {"ends_because", life.ends_because},
                    {"log", life.machine.empty() ? "" : call.cluster.log_of(life.machine)}});
  }
  return {{"node", name}, {"lives", view}};
}

/// Ends the machine behind the reconciler's back, so that it finds out as it would about any crash.
Json fail_node(const Call& call, const std::string& name) {
  if (call.cluster.store.spec().provider != "local")
    throw input_error("only a local cluster's nodes can be made to fail");
  if (name == "head")
    throw input_error("a cluster cannot outlive its head",
                      "To rehearse that, run `muster pause`, or kill the controller_pid that `muster status "
                      "--json` shows.");
  const auto lives = call.cluster.store.lives_of(name, 1);
  if (lives.empty() || lives[0].machine.empty() || lives[0].state == NodeState::gone) {
    throw not_found(fmt::format("no node {} is running", in_quotes(name)),
                    "`muster status` lists those that are.");
  }
  call.cluster.provider.terminate({lives[0].machine});
  return {{"node", name}};
}

struct Route {
  std::string_view method;
  std::string_view path;  ///< a * stands for one segment, which the handler is given
  Json (*handler)(const Call&, const std::string&);
};

constexpr std::array routes{
    Route{"GET", "/api/v1/status", status},
    Route{"GET", "/api/v1/cost", cost},
    Route{"PUT", "/api/v1/cluster", put_cluster},
    Route{"POST", "/api/v1/shutdown", shut_down},
    Route{"GET", "/api/v1/events", events},
    Route{"POST", "/api/v1/login", log_in},
    Route{"GET", "/api/v1/jobs", list_jobs},
    Route{"POST", "/api/v1/jobs", submit},
    Route{"GET", "/api/v1/jobs/*", show_job},
    Route{"DELETE", "/api/v1/jobs/*", cancel},
    Route{"GET", "/api/v1/why/*", why},
    Route{"GET", "/api/v1/nodes/*/log", node_log},
    Route{"POST", "/api/v1/nodes/*/fail", fail_node},
};

Error no_route(const os::http::Request& request) {
  return not_found(fmt::format("the API has no {} {}", request.method, in_quotes(request.path)));
}

}  // namespace

os::http::Response answer_user(const Call& call) {
  const auto asked = split(call.request.path, "/");
  for (const auto& route : routes) {
    std::string subject;
    const auto fits = [&](std::string_view given, std::string_view wanted) {
      if (wanted == "*") subject = given;
      return wanted == "*" ? !given.empty() : given == wanted;
    };
    if (route.method == call.request.method && std::ranges::equal(asked, split(route.path, "/"), fits)) {
      return {.body = dump(route.handler(call, subject))};
    }
  }
  throw no_route(call.request);
}

os::http::Response answer_machine(const Call& call) {
  const auto& request = call.request;
  if (request.method == "POST" && request.path == "/enrol") {
    return {.body = control::enrol(call.cluster, request.peer, text(call, "nonce"), 10s),
            .type = "text/x-shellscript"};
  }
  if (request.method != "POST" || !request.path.starts_with('/')) throw no_route(request);
  const auto news = named<control::News>(request.path.substr(1));
  control::hear(call.cluster, request.peer, text(call, "nonce"), news, request.body);
  if (news != control::News::alive) call.controller.wake_nodes();
  return {.body = std::to_string(call.controller.lease() / 1s)};
}

}  // namespace muster::api
