#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/web.h"

namespace muster::cli {
namespace {

Json notebook_wish(const Arguments& arguments) {
  auto wish = Json::object();
  for (const char* key : {"memory", "group", "idle"}) {
    if (const auto text = arguments.value(key)) wish[key] = *text;
  }
  for (const char* key : {"cpus", "gpus"}) {
    if (const auto text = arguments.value(key)) wish[key] = parse_integer(*text).value_or(0);
  }
  return wish;
}

}  // namespace

int notebook(Context& context) {
  const auto wish = notebook_wish(context.arguments);
  const auto site = context.running_site();
  const auto own = context.call(site, {.method = "GET", .path = "/api/v1/notebooks"}).at("notebooks");
  const bool reopens = wish.empty() && !own.empty();
  const auto job =
      reopens ? own[0].at("job")
              : context.call(site, {.method = "POST", .path = "/api/v1/notebooks", .body = dump(wish)});
  const std::string id = job.at("id");
  fmt::print(stderr, "JupyterLab is {}job {}. It ends when left idle, or with `muster cancel {}`.\n",
             reopens ? "already " : "", id, id);
  const auto namesakes = std::ranges::count(context.all_sites(), site.spec.name,
                                            [](const Site& each) { return each.spec.name; });
  open_app(context, fmt::format("#/clusters/{}/notebooks/{}",
                                site.spec.name + (namesakes > 1 ? "." + site.spec.provider : ""), id));
  return 0;
}

}  // namespace muster::cli
