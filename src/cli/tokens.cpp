#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/people.h"
#include "cli/terminal.h"

namespace muster::cli {

int token_add(Context& context) {
  const auto site = context.running_site();
  Json wanted{{"name", context.arguments.operands.at(0)}};
  if (const auto days = context.arguments.value("days")) wanted["days"] = parse_integer(*days).value_or(0);
  const auto made =
      context.call(site, {.method = "POST",
                          .path = person_path(site, context.arguments.value("user")) + "/tokens",
                          .body = dump(wanted)});
  context.report(made, [&] { fmt::print("{}\n", made.value("token", "")); });
  return 0;
}

int token_list(Context& context) {
  const auto site = context.running_site();
  const auto tokens =
      context.call(site, {.method = "GET", .path = person_path(site, context.arguments.value("user"))})
          .at("tokens");
  context.report(tokens, [&] {
    if (tokens.empty()) return fmt::print("There are no tokens. Make one with `muster token add NAME`.\n");
    std::vector<Strings> rows{{"TOKEN", "NAME", "MADE", "EXPIRES"}};
    for (const auto& token : tokens)
      rows.push_back({token.at("id"), token.at("name"), format_time(token.at("created")),
                      format_time(token.at("expires"))});
    print_table(rows);
  });
  return 0;
}

int token_remove(Context& context) {
  const auto site = context.running_site();
  const auto& id = context.arguments.operands.at(0);
  context.call(site, {.method = "DELETE",
                      .path = person_path(site, context.arguments.value("user")) + "/tokens/" + id});
  context.report({{"id", id}}, [&] { fmt::print("Token {} no longer works.\n", id); });
  return 0;
}

}  // namespace muster::cli
