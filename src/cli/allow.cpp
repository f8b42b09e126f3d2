#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/context.h"

namespace muster::cli {

int allow(Context& context) {
  const auto site = context.site();
  const auto& operands = context.arguments.operands;
  const auto ranges =
      context.sites(site).allow(site, operands.empty() ? "" : operands[0], !context.arguments.has("remove"));
  context.report({{"name", site.spec.name}, {"allow", ranges}}, [&] {
    fmt::print("Cluster {} takes connections from {}.\n", site.spec.name,
               ranges.empty() ? "nowhere" : listed(ranges, ranges.size()));
  });
  return 0;
}

}  // namespace muster::cli
