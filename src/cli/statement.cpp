#include "cli/statement.h"

#include <fmt/format.h>

namespace muster::cli {
namespace {

os::Path statement_path(const Context& context, const Site& site) {
  return context.backends.home / "statements" / site.id;
}

}  // namespace

void keep_statement(const Context& context, const Site& site, const Json& statement) {
  std::filesystem::create_directories(statement_path(context, site).parent_path());
  os::replace_file(statement_path(context, site), dump(statement), 0600);
}

void forget_statement(const Context& context, const Site& site) {
  std::filesystem::remove(statement_path(context, site));
}

Json statement_of(const Context& context, const Site& site) {
  try {
    if (site.state == SiteState::running) {
      auto statement = context.call(site, {.method = "GET", .path = "/api/v1/cost"});
      keep_statement(context, site, statement);
      return statement;
    }
  } catch (const Error&) {
    // It may have paused itself just now.
    if (context.site().state == SiteState::running) throw;
  }
  Json newest;
  for (const auto& text :
       {os::read_tail(statement_path(context, site), gibibyte), context.sites(site).statement(site)}) {
    const auto statement = Json::parse(text, nullptr, false);
    if (statement.contains("as_of") && (newest.is_null() || statement["as_of"] >= newest["as_of"]))
      newest = statement;
  }
  if (!newest.is_null()) return newest;
  throw Error(fmt::format("cluster {} is {}{}, and this machine has no copy of its ledger", site.spec.name,
                          name_of(site.state), site.note.empty() ? "" : ", because " + site.note),
              "The ledger is kept with its data. Bring the cluster up to read it.");
}

}  // namespace muster::cli
