#include "providers/aws/machine_script.h"

#include <fmt/format.h>

#include "embedded/aws.h"

namespace muster::aws {

std::string machine_script_for(const Site& site, const Layout& layout, bool data_is_new) {
  const auto& network = site.spec.network;
  const auto word = [](bool value) { return value ? "true" : "false"; };
  Strings servers;
  for (const auto& zone : layout.zones) {
    if (!zone.file_server.empty()) servers.push_back(zone.name + "=" + zone.file_server);
  }
  return render_script(embedded::aws_sh,
                       {{"ranges", layout.range},
                        {"head_address", layout.head_address},
                        {"head_is_router", word(!network.dedicated_nat && !network.is_borrowed())},
                        {"data_is_new", word(data_is_new)},
                        {"volume", layout.volume},
                        {"server_volumes", fmt::format("{}", fmt::join(layout.server_volumes, " "))},
                        {"file_servers", fmt::format("{}", fmt::join(servers, " "))},
                        {"region", site.spec.region},
                        {"has_role", word(!layout.node_profile.empty())}});
}

}  // namespace muster::aws
