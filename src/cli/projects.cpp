#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "model/roster.h"

namespace muster::cli {
namespace {

Json projects_of(const Context& context, const Site& site) {
  return context.call(site, {.method = "GET", .path = "/api/v1/projects"}).at("projects");
}

int change_members(const Context& context, bool joining) {
  const auto site = context.running_site();
  const auto& operands = context.arguments.operands;
  std::optional<std::set<std::string>> members;
  for (const auto& project : projects_of(context, site)) {
    if (project.at("name") == operands[0]) members = project.at("members").get<std::set<std::string>>();
  }
  if (!members && !joining) throw not_found(fmt::format("there is no project {}", in_quotes(operands[0])));
  auto wanted = members.value_or(std::set<std::string>{});
  for (const auto& user : Strings(operands.begin() + 1, operands.end())) {
    if (joining) wanted.insert(user);
    if (!joining && wanted.erase(user) == 0)
      throw not_found(fmt::format("{} is not in project {}", in_quotes(user), operands[0]));
  }
  const auto project = context.call(
      site, {.method = "PUT",
             .path = "/api/v1/projects/" + checked_user_name(operands[0]),
             .body = dump({{"members", wanted}, {"restore", context.arguments.has("restore")}})});
  context.report(project, [&] {
    fmt::print("{} is shared by {}, from their next login or job.\n", project.value("folder", ""),
               wanted.empty() ? "nobody" : listed(project.at("members")));
  });
  return 0;
}

}  // namespace

int project_add(Context& context) { return change_members(context, true); }

int project_remove(Context& context) {
  if (context.arguments.operands.size() > 1) return change_members(context, false);
  const auto name = checked_user_name(context.arguments.operands.at(0));
  context.call(context.running_site(), {.method = "DELETE", .path = "/api/v1/projects/" + name});
  context.report({{"name", name}},
                 [&] { fmt::print("Project {0} is removed. /shared/{0} is kept.\n", name); });
  return 0;
}

int project_list(Context& context) {
  const auto projects = projects_of(context, context.running_site());
  context.report(projects, [&] {
    if (projects.empty())
      return fmt::print("There are no projects. Make one with `muster project add NAME USER...`.\n");
    std::vector<Strings> rows{{"PROJECT", "FOLDER", "MEMBERS"}};
    for (const auto& project : projects)
      rows.push_back({project.at("name"), project.at("folder"), listed(project.at("members"), SIZE_MAX)});
    print_table(rows);
  });
  return 0;
}

}  // namespace muster::cli
