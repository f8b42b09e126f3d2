#include "gateway/assets.h"

#include "embedded/gateway.h"
#include "openapi/description.h"

namespace muster::gateway {
namespace {

struct Asset {
  Asset(std::string_view its_text, const char* its_type) : text(its_text), type(its_type) {}

  std::string_view text;
  const char* type;
  std::string packed = os::http::deflated(text);
  std::string version = "W/\"" + digest(text) + "\"";
};

}  // namespace

std::optional<os::http::Response> asset(const os::http::Request& request) {
  static const std::map<std::string, Asset> all{
      {"/", {embedded::index_html, "text/html; charset=utf-8"}},
      {"/icon.svg", {embedded::icon_svg, "image/svg+xml"}},
      {"/app.js", {embedded::app_js, "text/javascript; charset=utf-8"}},
      {"/app.css", {embedded::app_css, "text/css; charset=utf-8"}},
      {"/xterm.js", {embedded::xterm_js, "text/javascript; charset=utf-8"}},
      {"/xterm.css", {embedded::xterm_css, "text/css; charset=utf-8"}},
      {"/api/openapi.json", {openapi::document(), "application/json"}}};
  const auto found = all.find(request.path);
  if (found == all.end() || request.method != "GET") return std::nullopt;
  const auto& file = found->second;
  os::http::Response response{
      .type = file.type,
      .headers = {{"etag", file.version}, {"cache-control", "no-cache"}, {"vary", "accept-encoding"}}};
  if (request.header("if-none-match") == file.version) {
    response.status = 304;
  } else if (!request.header("accept-encoding").contains("deflate")) {
    response.body = file.text;
  } else {
    response.body = file.packed;
    response.headers["content-encoding"] = "deflate";
  }
  return response;
}

}  // namespace muster::gateway
