#pragma once

#include <map>
#include <optional>

#include "base/enum_names.h"

/// The web API, as openapi.yaml describes it. Both of its servers route by this.
namespace muster::openapi {

enum class Access { anyone, signed_in, member, self, admin, operator_only };
constexpr auto names(Access) { return "anyone signed_in member self admin operator"; }

struct Operation {
  std::string id;
  std::string method;
  Strings path;  ///< its segments
  Access access = Access::operator_only;
  bool at_controller = false;
  std::optional<std::size_t> body_limit;  ///< nothing if it is streamed
  Strings body_keys{};                    ///< empty unless its body is JSON

  /// Throws an input Error for a key that would be ignored.
  void check_body(std::string_view body) const;
};

struct Match {
  const Operation* operation = nullptr;
  std::map<std::string, std::string> names{};  ///< what stands in the path for {cluster}, {job} and so on
};

/// A controller's own socket has the routes of its cluster without "/clusters/{cluster}".
inline constexpr std::string_view root = "/api/v1";
/// Then a cluster's name. OpenAPI cannot describe WebDAV's methods.
inline constexpr std::string_view webdav_root = "/dav/";
/// Then the cluster and the job. Browsers reach it on another port than the API.
inline constexpr std::string_view notebook_root = "/notebook/";
/// The body of a 410 from there, as JupyterLab's page shows it.
inline constexpr std::string_view notebook_gone =
    R"({"message":"This JupyterLab has ended, or is not yours. Copy what is unsaved, and start another."})";

/// Throws `not_found`.
Match match(const std::string& method, const std::string& path);

std::string_view document();

}  // namespace muster::openapi
