#include <fmt/format.h>

#include "gateway/visit.h"

namespace muster::gateway {
namespace {

/// Prometheus's text format. No label here can hold a character that would need escaping.
class Exposition {
 public:
  void add(const std::string& name, std::string_view help, const std::string& labels, const Json& value) {
    if (value.is_null()) return;
    auto& text = families_[name];
    if (text.empty())
      text = fmt::format("# HELP muster_{0} {1}\n# TYPE muster_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
    text += fmt::format("muster_{}{{{}}} {}\n", name, labels, dump(value));
  }

  std::string text() const {
    std::string all;
    for (const auto& entry : families_) all += entry.second;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

void add_status(Exposition& out, const std::string& cluster, const Json& status) {
  std::map<std::pair<std::string, std::string>, int> nodes;
  for (const auto& group : status.at("groups")) {
    if (status.at("automatic")) break;
    for (const char* state : {"starting", "busy", "idle"}) nodes[{group.at("name"), state}] = 0;
  }
  for (const auto& node : status.at("nodes"))
    nodes[{node.at(node.at("group").is_null() ? "role" : "group"), node.at("state")}] += 1;
  for (const auto& [key, count] : nodes)
    out.add("nodes", "Machines that exist.",
            fmt::format(R"({},group="{}",state="{}")", cluster, key.first, key.second), count);
  for (const char* state : {"waiting", "starting", "running", "finishing"})
    out.add("jobs", "Jobs and array tasks that have not ended.",
            fmt::format(R"({},state="{}")", cluster, state), status.at("jobs").value(state, 0));
  const auto& budget = status.at("budget");
  out.add("spent_dollars_total", "What the cluster has cost.", cluster, budget.at("spent_usd"));
  out.add("budget_dollars", "Its budget.", cluster, budget.at("usd"));
  out.add("dollars_per_hour", "What it costs now.", cluster, budget.at("usd_per_hour"));
  out.add("problems", "Problems that its status lists.", cluster, status.at("problems").size());
}

}  // namespace

Response metrics(Visit& visit) {
  Exposition out;
  for (const auto& [name, site] : visit.state.fleet.clusters()) {
    const auto standing = visit.standing_in(*site);
    if (!standing || standing->rank == Rank::member) continue;
    const auto cluster = fmt::format(R"(cluster="{}")", name);
    int up = 1;
    try {
      add_status(out, cluster, visit.state.fleet.call(*site, {.method = "GET", .path = "/api/v1/status"}));
    } catch (const Error&) {
      up = 0;
    }
    out.add("cluster_up", "Whether its controller answers.", cluster, up);
  }
  for (int digit = 2; digit <= 5; ++digit)
    out.add("http_responses_total", "Answers of this server's API.", fmt::format(R"(status="{}xx")", digit),
            visit.state.answers.at(digit).load());
  return {.body = out.text(), .type = "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace muster::gateway
