#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/terminal.h"

namespace muster::cli {

int audit(Context& context) {
  auto actions = context
                     .call(context.running_site(),
                           {.method = "GET",
                            .path = "/api/v1/audit",
                            .query = {{"limit", context.arguments.value("last").value_or("50")}}})
                     .at("actions");
  std::ranges::reverse(actions.get_ref<Json::array_t&>());
  context.report(actions, [&] {
    std::vector<Strings> rows{{"TIME", "WHO", "WHAT"}};
    for (const auto& action : actions)
      rows.push_back({format_time(action.at("time")), action.at("who"), action.at("what")});
    print_table(rows);
  });
  return 0;
}

}  // namespace muster::cli
