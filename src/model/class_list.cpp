#include "model/class_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/csv.h"

namespace muster {
namespace {

/// Each column's titles, in lower case and with letters only. An earlier one is preferred.
const std::map<std::string, std::string_view> column_titles{
    {"user", "user username login loginid sisloginid netid account userid users usernames logins"},
    {"email", "email emailaddress mail emails emailaddresses studentemail studentemailaddress"},
    {"name", "name fullname displayname student studentname names students"},
    {"first", "firstname givenname first forename"},
    {"last", "lastname surname familyname last"},
    {"role", "role"},
    {"key", "sshkey key publickey sshpublickey"}};

using Columns = std::map<std::string, std::size_t>;

Columns titled_columns(Strings titles) {
  for (auto& title : titles) {
    title = lower(title);
    std::erase_if(title, [](char c) { return c < 'a' || c > 'z'; });
  }
  Columns columns;
  for (const auto& [column, choices] : column_titles) {
    for (const auto choice : split(choices, " ")) {
      if (const auto found = std::ranges::find(titles, choice); found != titles.end())
        columns.emplace(column, found - titles.begin());
    }
  }
  return columns;
}

/// A list without a known heading can be told only if it has one column. Above addresses, any heading goes.
Columns untitled_columns(std::vector<CsvRow>& rows) {
  const auto has_one_cell = [](const CsvRow& row) {
    return std::all_of(row.cells.begin() + 1, row.cells.end(), [](const auto& cell) { return cell.empty(); });
  };
  const auto is_address = [](const CsvRow& row) { return row.cells[0].contains('@'); };
  if (rows.size() > 1 && !is_address(rows[0]) && std::all_of(rows.begin() + 1, rows.end(), is_address))
    rows.erase(rows.begin());
  if (!std::ranges::all_of(rows, has_one_cell) || (!rows.empty() && !titled_columns(rows[0].cells).empty())) {
    throw input_error("the list has no column called 'user' or 'email'",
                      "Start it with a line of titles, such as: name,email");
  }
  return {{"user", 0}};
}

bool names_people(const Columns& columns) { return columns.contains("user") || columns.contains("email"); }

char separator_of(std::string_view line) {
  return std::ranges::max({',', ';', '\t'}, {}, [&](char each) { return std::ranges::count(line, each); });
}

/// From the line of titles on, if that comes before any address. A sheet may have the course's name above it.
std::vector<CsvRow> rows_in(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const auto start = replaced(trim(text).substr(0, 16384), "\r", "\n");
  auto lines = split(start, "\n");
  std::erase(lines, "");
  if (lines.empty()) return {};
  // Excel's own way to say it.
  const bool declared = lines[0].size() == 5 && lower(lines[0]).starts_with("sep=");
  for (const auto line : lines | std::views::take(10)) {
    if (line.contains('@')) break;
    const char separator = declared ? lines[0][4] : separator_of(line);
    const auto titles = split(line, {&separator, 1});
    if (titles.size() < 2 || !names_people(titled_columns({titles.begin(), titles.end()}))) continue;
    auto rows = parse_csv(text, separator);
    rows.erase(rows.begin(), std::ranges::find_if(rows, [](const CsvRow& row) {
                 return names_people(titled_columns(row.cells));
               }));
    return rows;
  }
  auto rows = parse_csv(text, declared ? lines[0][4] : separator_of(lines[0]));
  if (declared) rows.erase(rows.begin());
  return rows;
}

std::string user_for(const std::string& email) {
  auto user = lower(split(email, "@")[0]).substr(0, 31);
  std::erase_if(user,
                [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '-' && c != '_'; });
  return is_user_name(user) || user.empty() ? user : "u" + user;
}

/// Nothing for the rows that Canvas adds, which are nobody.
std::optional<Newcomer> newcomer_in(const CsvRow& row, const Columns& columns) {
  const auto cell = [&](const char* column) {
    const bool has = columns.contains(column) && columns.at(column) < row.cells.size();
    // Pages that are pasted into a sheet leave no-break spaces.
    return has ? std::string(trim(replaced(row.cells[columns.at(column)], "\xC2\xA0", " "))) : "";
  };
  // Brightspace puts a # before each.
  const auto login = lower(cell("user").substr(cell("user").starts_with('#') ? 1 : 0));
  Newcomer person{
      .name = checked_full_name(cell("name").empty() ? cell("first") + " " + cell("last") : cell("name")),
      .email = checked_email(cell("email").empty() && login.contains('@') ? cell("user") : cell("email")),
      .admin = is_admin_role(cell("role")),
      .named = !login.empty() && !login.contains('@')};
  const bool nameless = login.empty() && person.email.empty();
  if (person.name == "Student, Test" ||
      (nameless && (person.name.empty() || person.name == "Points Possible")))
    return std::nullopt;
  if (nameless) throw input_error("it has neither a user name nor an email address");
  person.user = checked_user_name(!person.named ? user_for(login.empty() ? person.email : login)
                                  : std::isdigit(static_cast<unsigned char>(login[0])) != 0 ? "u" + login
                                                                                            : login);
  if (!cell("key").empty()) person.keys.push_back(checked_ssh_key(cell("key")));
  return person;
}

}  // namespace

std::vector<Newcomer> parse_class_list(std::string_view text) {
  if (text.size() > class_list_limit)
    throw input_error(fmt::format("a list of people is at most {}", format_bytes(class_list_limit)));
  // Bytes that are not UTF-8 are all that a dump changes.
  if (text.contains('\0') || Json::parse(dump(text)) != text)
    throw input_error("the list is not text in UTF-8", "Save it as 'CSV UTF-8'.");
  auto rows = rows_in(text);
  auto columns = rows.empty() ? Columns{} : titled_columns(rows[0].cells);
  if (names_people(columns)) {
    rows.erase(rows.begin());
  } else {
    columns = untitled_columns(rows);
  }
  if (rows.size() > people_limit)
    throw input_error(fmt::format("a cluster has at most {} people", people_limit));

  std::vector<Newcomer> people;
  std::map<std::string, std::pair<int, std::string>> seen;
  for (const auto& row : rows) {
    try {
      auto found = newcomer_in(row, columns);
      if (!found) continue;
      auto& person = *found;
      const auto who = lower(person.email.empty() ? person.name : person.email);
      const auto [first, is_new] = seen.try_emplace(person.user, row.line, who);
      if (first->second.second != who) {
        throw input_error(
            fmt::format("it and line {} would both be the user {}", first->second.first, person.user),
            "Give each a name of their own in a column called 'user'.");
      }
      if (is_new) people.push_back(std::move(person));
    } catch (const Error& error) {
      throw input_error(fmt::format("line {} of the list: {}", row.line, error.what()), error.remedy());
    }
  }
  if (people.empty()) throw input_error("the list has nobody in it");
  return people;
}

}  // namespace muster
