#include "openapi/description.h"

#include <fmt/format.h>

#include <ranges>

#include "base/json.h"
#include "embedded/openapi.h"

namespace muster::openapi {
namespace {

std::vector<Operation> read_operations() {
  std::vector<Operation> all;
  const auto whole = Json::parse(document());
  for (const auto& [path, methods] : whole.at("paths").items()) {
    for (const auto& [method, each] : methods.items()) {
      all.push_back({each.at("operationId"), method, split(path, "/") | std::ranges::to<Strings>(),
                     each.at("x-access"), each.at("x-answered-by") == "controller",
                     each.at("x-body-limit").get<std::optional<std::size_t>>()});
      auto schema = each.value("/requestBody/content/application~1json/schema"_json_pointer, Json::object());
      if (schema.contains("$ref")) schema = whole.at(Json::json_pointer(schema.value("$ref", "").substr(1)));
      for (const auto& entry : schema["properties"].items()) all.back().body_keys.push_back(entry.key());
    }
  }
  return all;
}

}  // namespace

void Operation::check_body(std::string_view body) const {
  if (body_keys.empty()) return;
  const auto given = parse_untrusted(body);
  if (!given.is_object()) throw input_error("the request's JSON is not an object");
  for (const auto& entry : given.items()) {
    if (!std::ranges::contains(body_keys, entry.key()))
      throw input_error(fmt::format("the request has the unknown key {}", in_quotes(entry.key())),
                        suggest(entry.key(), body_keys));
  }
}

Match match(const std::string& method, const std::string& path) {
  static const auto operations = read_operations();
  const auto asked = split(path, "/");
  const auto verb = lower(method);
  for (const auto& operation : operations) {
    Match found{&operation};
    const auto fits = [&](std::string_view given, std::string_view wanted) {
      if (!wanted.starts_with('{')) return given == wanted;
      found.names[std::string(wanted.substr(1, wanted.size() - 2))] = given;
      return !given.empty() && printable(given) == given;
    };
    if (operation.method == verb && std::ranges::equal(asked, operation.path, fits)) return found;
  }
  throw not_found(fmt::format("the API has no {} {}", printable(method.substr(0, 10)), in_quotes(path)),
                  "/api/openapi.json describes it.");
}

std::string_view document() { return embedded::openapi_json; }

}  // namespace muster::openapi
