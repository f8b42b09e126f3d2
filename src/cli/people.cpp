#include "cli/people.h"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "base/csv.h"
#include "cli/cluster_source.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "gateway/entrances.h"
#include "model/class_list.h"

namespace muster::cli {
namespace {

Strings keys_in(const Context& context) {
  Strings keys;
  const auto given = context.arguments.value("key");
  if (!given) return keys;
  const bool is_the_key = given->contains(" AAAA");
  const auto text = is_the_key ? *given : read_input(*given, 64U << 10);
  for (const auto line : lines(text)) {
    if (!trim(line).empty() && !line.starts_with('#')) keys.push_back(checked_ssh_key(std::string(line)));
  }
  if (keys.empty()) throw input_error(fmt::format("{} holds no key", in_quotes(*given)));
  return keys;
}

Json details_in(const Context& context) {
  auto details = Json::object();
  for (const char* option : {"name", "email", "role"}) {
    if (const auto value = context.arguments.value(option)) details[option] = *value;
  }
  if (context.arguments.has("admin")) details["role"] = "admin";
  return details;
}

Json everyone(const Context& context, const Site& site) {
  return context.call(site, {.method = "GET", .path = "/api/v1/people"}).at("people");
}

int add_class_list(const Context& context, const std::string& path) {
  const auto text = read_input(path, class_list_limit);
  parse_class_list(text);
  const auto result = context.call(
      context.running_site(), {.method = "POST",
                               .path = "/api/v1/class-list",
                               .query = {{"restore", context.arguments.has("restore") ? "true" : "false"}},
                               .body = text});
  context.report(result, [&] {
    const Strings added = result.at("added"), existing = result.at("existing"),
                  removed = result.at("removed");
    if (!added.empty()) fmt::print("Added {}: {}.\n", counted(std::ssize(added), "user"), listed(added));
    if (!existing.empty()) fmt::print("Already here, and left as they are: {}.\n", listed(existing));
    if (!removed.empty())
      fmt::print("Removed earlier, and left out unless you add --restore: {}.\n", listed(removed));
    if (!added.empty()) fmt::print("`muster user invite --new` gives each a link.\n");
  });
  return 0;
}

std::string ask_for_password() {
  if (::isatty(STDIN_FILENO) == 0) {
    std::string line;
    std::getline(std::cin, line);
    return line.ends_with('\r') ? line.substr(0, line.size() - 1) : line;
  }
  const auto ask = [](const char* prompt) {
    const char* typed = ::getpass(prompt);
    return std::string(typed == nullptr ? "" : typed);
  };
  auto password = checked_password(ask("New password: "));
  if (ask("Again: ") != password) throw input_error("the two differ, so nothing was changed");
  return password;
}

}  // namespace

std::string app_url(const Context& context, const Site& site) {
  if (const auto given = context.arguments.value("url"))
    return given->substr(0, given->find_last_not_of('/') + 1);
  if (const auto door = context.sites(site).door(site); site.spec.web.serve && !door.empty())
    return "https://" + door;
  if (const auto running = gateway::announced(context.backends.home); !running.empty()) return running[0];
  throw input_error(
      fmt::format("nothing is serving the web app for cluster {}, so a link would lead nowhere",
                  site.spec.name),
      site.spec.on_cloud()
          ? "Add 'web: true' to its file and run `muster up`, or name its control point with --url."
          : "Start `muster web --listen 0.0.0.0:8443 --allow RANGE` first, or name its address with --url.");
}

Json invitations(const Context& context, const Site& site, const std::string& url, const Strings& users) {
  auto all =
      context.call(site, {.method = "POST", .path = "/api/v1/invitations", .body = dump({{"users", users}})})
          .at("invitations");
  for (auto& each : all) {
    each["link"] = url + "/#/invitation/" + each.value("invitation", "");
    each.erase("invitation");
  }
  return all;
}

std::string person_path(const Site& site, const std::optional<std::string>& user) {
  return "/api/v1/people/" + (user ? checked_user_name(*user) : site.owner);
}

int user_add(Context& context) {
  const auto& operands = context.arguments.operands;
  auto person = details_in(context);
  // A user name has no slash, and would hardly end like that.
  const bool names_a_list =
      !operands.empty() && (lower(operands[0]).ends_with(".csv") || operands[0].contains('/'));
  const auto list = names_a_list ? operands[0] : context.arguments.value("csv");
  if (list ? !person.empty() || context.arguments.has("key") || operands.size() > (names_a_list ? 1 : 0)
           : operands.empty())
    throw input_error("name either one person, or a list with --csv", "See `muster user add --help`.");
  if (list) return add_class_list(context, *list);
  person.update({{"user", checked_user_name(operands[0])},
                 {"keys", keys_in(context)},
                 {"restore", context.arguments.has("restore")}});
  const auto added = context.call(context.running_site(),
                                  {.method = "POST", .path = "/api/v1/people", .body = dump(person)});
  context.report(added, [&] {
    fmt::print("Added {0}. `muster user invite {0}` gives them a link to the web app.\n", operands[0]);
  });
  return 0;
}

int user_list(Context& context) {
  auto people = everyone(context, context.running_site());
  if (!context.arguments.has("all"))
    std::erase_if(people.get_ref<Json::array_t&>(),
                  [](const Json& person) { return person.at("state") == "removed"; });
  context.report(people, [&] {
    std::vector<Strings> rows{{"USER", "ROLE", "STATE", "NAME", "EMAIL", "PROJECTS"}};
    for (const auto& person : people) {
      rows.push_back({person.at("user"), person.at("role"), person.at("state"), person.at("name"),
                      person.at("email"), listed(person.at("projects"), SIZE_MAX)});
    }
    if (!context.arguments.has("csv")) return print_table(rows);
    for (const auto& row : rows) fmt::print("{}", csv_line(row));
  });
  return 0;
}

int user_set(Context& context) {
  const auto site = context.running_site();
  const auto path = person_path(site, context.arguments.operands.at(0));
  const auto details = details_in(context);
  auto person =
      context.call(site, {.method = details.empty() ? "GET" : "PATCH", .path = path, .body = dump(details)});
  if (const auto id = context.arguments.value("remove-key"))
    person = context.call(site, {.method = "DELETE", .path = path + "/keys/" + *id});
  for (const auto& key : keys_in(context))
    person = context.call(site, {.method = "POST", .path = path + "/keys", .body = dump({{"key", key}})});
  context.report(person, [&] {
    fmt::print("{} is {}.\n", person.value("user", ""),
               person.at("role") == "admin" ? "an administrator" : "a member");
    std::vector<Strings> rows{{"KEY", "TYPE", "COMMENT"}};
    for (const auto& key : person.at("keys"))
      rows.push_back({key.at("id"), key.at("type"), key.at("comment")});
    if (rows.size() > 1) print_table(rows);
  });
  return 0;
}

int user_password(Context& context) {
  const auto site = context.running_site();
  const auto& operands = context.arguments.operands;
  const auto path = person_path(site, operands.empty() ? std::nullopt : std::optional(operands[0]));
  context.call(site, {.method = "GET", .path = path});
  const auto person = context.call(
      site, {.method = "PUT", .path = path + "/password", .body = dump({{"password", ask_for_password()}})});
  context.report(person, [&] { fmt::print("The password of {} is set.\n", person.value("user", "")); });
  return 0;
}

int user_invite(Context& context) {
  const auto site = context.running_site();
  auto users = context.arguments.operands;
  if (users.empty() != context.arguments.has("new"))
    throw input_error("name the people to invite, or give --new");
  for (const auto& person : users.empty() ? everyone(context, site) : Json::array()) {
    const bool can_sign_in = person.at("owner") || person.at("password") || !person.at("identities").empty();
    if (!can_sign_in && !person.at("invited") &&
        (person.at("state") == "new" || person.at("state") == "active"))
      users.push_back(person.at("user"));
  }
  const auto made = invitations(context, site, app_url(context, site), users);
  context.report(made, [&] {
    if (made.size() == 1 && !context.arguments.has("new"))
      return fmt::print("{}\n", made[0].value("link", ""));
    fmt::print("{}", csv_line({"user", "name", "email", "link"}));
    for (const auto& each : made)
      fmt::print("{}", csv_line({each.at("user"), each.at("name"), each.at("email"), each.at("link")}));
  });
  if (!made.empty())
    fmt::print(stderr, "A link works once, until {}, from the addresses that may connect.\n",
               format_time(made[0].at("expires")));
  return 0;
}

int user_remove(Context& context) {
  const auto site = context.running_site();
  const auto& user = context.arguments.operands.at(0);
  const auto path = person_path(site, user);
  if (!context.call(site, {.method = "GET", .path = path}).at("owner"))
    context.confirm(fmt::format("The jobs and logins of {0} will be ended. /home/{0} is kept.", user),
                    "Remove them?");
  const auto person = context.call(site, {.method = "DELETE", .path = path});
  context.report(person, [&] {
    fmt::print("{} is removed{}.\n", user,
               person.at("state") == "leaving" ? ", and the last of their jobs are ending" : "");
  });
  return 0;
}

}  // namespace muster::cli
