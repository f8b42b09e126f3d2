#include "gateway/guards.h"

#include <fmt/format.h>

namespace muster::gateway {

void check_host(const Options& options, const os::http::Request& request) {
  const auto header = lower(request.header("host"));
  const auto parts = split(header, ":");
  const std::string host(parts[0]);
  const bool is_address =
      split(host, ".").size() == 4 && host.find_first_not_of("0123456789.") == std::string::npos;
  const bool known = host == "localhost" || std::ranges::contains(options.names, host) ||
                     (is_address && (host.starts_with("127.") || !options.on_loopback()));
  if (!known || parts.size() > 2 || (parts.size() == 2 && !parse_integer(parts[1])))
    throw forbidden(fmt::format("this server does not go by the name {}", in_quotes(header)),
                    "Start it with --name, or use its address.");
}

void check_origin(const Visit& visit) {
  const auto origin = visit.request.header("origin"), site = visit.request.header("sec-fetch-site");
  if ((!origin.empty() && lower(origin) != visit.origin()) ||
      (!site.empty() && site != "same-origin" && site != "none"))
    throw forbidden("another site's page cannot use this API");
}

Error not_a_member(Visit& visit) {
  if (!visit.is_signed_in()) return anonymous();
  const auto message = fmt::format("you have no cluster {}", in_quotes(visit.names.at("cluster")));
  return visit.is_operator() ? not_found(message) : forbidden(message);
}

void check_access(Visit& visit, openapi::Access access) {
  using enum openapi::Access;
  if (access == anyone || visit.is_operator()) return;
  if (!visit.is_signed_in()) throw anonymous();
  if (access == signed_in) return;
  if (access == operator_only) throw forbidden("only whoever holds the cloud account may do that");
  std::optional<Rank> best;
  for (const auto& [name, site] : visit.state.fleet.clusters()) {
    if (visit.names.contains("cluster") && visit.names.at("cluster") != name) continue;
    if (const auto standing = visit.standing_in(*site))
      best = std::max(best.value_or(Rank::member), standing->rank);
  }
  if (!best) throw visit.names.contains("cluster") ? not_a_member(visit) : anonymous();
  if (access != member && best == Rank::member)
    throw forbidden("only an administrator of the cluster may do that");
}

}  // namespace muster::gateway
