#include "gateway/gateway.h"

#include <fmt/format.h>
#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "base/addresses.h"
#include "gateway/assets.h"
#include "gateway/certificates.h"
#include "gateway/entrances.h"
#include "gateway/guards.h"
#include "gateway/passing.h"
#include "os/socket.h"

namespace muster::gateway {
namespace {

/// The terminal draws with styles of its own making.
constexpr const char* page_policy =
    "default-src 'self'; style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'";

Response respond(State& state, os::http::Request& request) {
  static const auto handlers = [] {
    auto all = session_handlers();
    all.merge(cluster_handlers());
    all["open_notebook"] = open_notebook;
    return all;
  }();
  check_host(state.options, request);
  if (auto file = asset(request)) return state.requests.take(request.peer), *file;
  Visit visit(state, request);
  if (request.path.starts_with(openapi::webdav_root)) return pass_webdav_on(visit);
  state.requests.take(visit.who());
  const auto match = openapi::match(request.method, request.path);
  const auto& operation = *match.operation;
  visit.names = match.names;
  // Those two are reached by following a link, and hold their own proof.
  if (operation.id != "enter" && operation.id != "finish_sign_in") check_origin(visit);
  if (operation.at_controller) return pass_on(visit, operation);
  check_access(visit, operation.access);
  request.load(operation.body_limit.value_or(0));
  operation.check_body(request.body);
  return handlers.at(operation.id)(visit);
}

Response respond_and_count(State& state, os::http::Request& request) {
  auto response = os::http::or_refusal([&] { return respond(state, request); });
  ++state.answers.at(std::clamp(response.status / 100, 2, 5));
  return response;
}

std::string url_of(const Options& options) {
  const auto& host = options.names.empty() ? options.address : options.names[0];
  if (options.uses_tls() && options.port == 443) return "https://" + host;
  return fmt::format("{}://{}:{}", options.uses_tls() ? "https" : "http", host, options.port);
}

}  // namespace

void serve(const Options& options, const std::function<void(const std::string&, const std::string&)>& ready) {
  std::signal(SIGPIPE, SIG_IGN);
  ::mallopt(M_ARENA_MAX, 2);
  os::allow_many_connections();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("web"));
  const auto listener = os::listen_tcp(options.address, options.port);
  auto actual = options;
  actual.port = os::port_of(listener);

  os::http::Front front{.each_address = 2048,
                        .headers = {{"content-security-policy", page_policy},
                                    {"x-content-type-options", "nosniff"},
                                    {"referrer-policy", "same-origin"},
                                    {"cross-origin-resource-policy", "same-origin"},
                                    {"cache-control", "no-store"}},
                        .admits = [&](const std::string& peer) {
                          return peer.starts_with("127.") ||
                                 std::ranges::any_of(options.allow, [&](const auto& range) {
                                   return !peer.empty() && overlap(range, peer);
                                 });
                        }};
  std::optional<os::Tls> tls;
  std::string fingerprint;
  if (actual.uses_tls()) {
    auto& secure = tls.emplace();
    fingerprint = provide_certificate(secure, actual);
    front.unwrap = [&secure](os::Fd socket) { return secure.unwrap(std::move(socket)); };
  }
  State state(actual);
  const auto answer_notebook = [&](os::http::Request& request, const std::string& site_id) {
    check_host(actual, request);
    Visit visit(state, request);
    return pass_notebook_on(visit, site_id);
  };
  Strings site_ids;
  for (const auto& entry : state.fleet.clusters()) site_ids.push_back(entry.second->id);
  state.notebook_ports = std::make_unique<NotebookPorts>(actual, front, answer_notebook, site_ids);
  [[maybe_unused]] const auto announcement = announce(actual.home, url_of(actual));
  ready(url_of(actual), fingerprint);
  os::http::serve(listener, [&](auto& request) { return respond_and_count(state, request); },
                  {.connections = 4096, .request = std::nullopt, .front = &front});
}

}  // namespace muster::gateway
