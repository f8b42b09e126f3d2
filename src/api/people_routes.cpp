#include <fmt/format.h>

#include "api/call.h"
#include "api/views.h"
#include "model/class_list.h"

namespace muster::api {
namespace {

Json project_view(const std::string& name, const Project& project) {
  return {{"name", name}, {"folder", "/shared/" + name}, {"members", project.members}};
}

Response list_people(const Call& call) {
  const auto roster = call.people.roster();
  auto people = Json::array();
  for (const auto& entry : roster->people)
    people.push_back(person_view(*roster, entry.first, call.cluster.now()));
  return json_response({{"people", std::move(people)}});
}

Response show_person(const Call& call) {
  const auto roster = call.people.roster();
  return json_response(person_view(*roster, roster->member(call.names.at("user")).user, call.cluster.now()));
}

Response add_person(const Call& call) {
  const auto body = call.body();
  Newcomer newcomer{checked_user_name(body.at("user")), checked_full_name(body.value("name", "")),
                    checked_email(body.value("email", "")), checked_role(body.value("role", ""))};
  for (const auto& key : body.value("keys", Strings{})) newcomer.keys.push_back(checked_ssh_key(key));
  const auto outcome = call.people.add(call.who, {newcomer}, body.value("restore", false));
  if (!outcome.existing.empty()) throw conflict(fmt::format("there is already a user {}", newcomer.user));
  if (!outcome.removed.empty()) {
    throw conflict(
        fmt::format("there was a user {} before, whose files are kept", newcomer.user),
        "If this is the same person, restore them (with --restore). Otherwise choose another user name.");
  }
  return json_response(person_view(*call.people.roster(), newcomer.user, call.cluster.now()));
}

Response add_class_list(const Call& call) {
  const auto newcomers = parse_class_list(call.request.body);
  const auto outcome = call.people.add(call.who, newcomers, call.request.parameter("restore") == "true");
  return json_response(
      {{"added", outcome.added}, {"existing", outcome.existing}, {"removed", outcome.removed}});
}

Response edit_person(const Call& call) {
  const auto body = call.body();
  call.people.change(call.who, [&](Roster& roster) {
    auto& person = roster.member(call.names.at("user"));
    person.name = checked_full_name(body.value("name", person.name));
    person.email = checked_email(body.value("email", person.email));
    const bool admin = body.contains("role") ? checked_role(body.at("role")) : person.admin;
    if (!admin && person.user == roster.owner)
      throw input_error(fmt::format("{} made the cluster, and stays an administrator", person.user));
    if (std::exchange(person.admin, admin) == admin) return "changed the details of " + person.user;
    return fmt::format("made {} {}", person.user, admin ? "an administrator" : "a member");
  });
  return show_person(call);
}

Response remove_person(const Call& call) {
  call.people.remove(call.who, call.names.at("user"));
  return json_response(person_view(*call.people.roster(), call.names.at("user"), call.cluster.now()));
}

Response list_projects(const Call& call) {
  auto projects = Json::array();
  for (const auto roster = call.people.roster(); const auto& [name, project] : roster->projects) {
    if (!project.removed && (call.caller.admin || project.members.contains(call.caller.user)))
      projects.push_back(project_view(name, project));
  }
  return json_response({{"projects", projects}});
}

Response set_project(const Call& call) {
  const auto& name = call.names.at("project");
  call.people.set_project(call.who, name, call.body().at("members"), call.body().value("restore", false));
  return json_response(project_view(name, call.people.roster()->projects.at(name)));
}

Response remove_project(const Call& call) {
  const auto& name = call.names.at("project");
  call.people.change(call.who, [&](Roster& roster) {
    const auto project = roster.projects.find(name);
    if (project == roster.projects.end() || project->second.removed)
      throw not_found(fmt::format("there is no project {}", in_quotes(name)));
    project->second = {.gid = project->second.gid, .removed = true};
    return "removed project " + name;
  });
  return json_response(Json::object());
}

}  // namespace

Handlers people_handlers() {
  return {
      {"list_people", list_people},       {"show_person", show_person}, {"add_person", add_person},
      {"add_class_list", add_class_list}, {"edit_person", edit_person}, {"remove_person", remove_person},
      {"list_projects", list_projects},   {"set_project", set_project}, {"remove_project", remove_project}};
}

}  // namespace muster::api
