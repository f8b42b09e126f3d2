#pragma once

#include "gateway/notebooks.h"
#include "gateway/operations.h"
#include "gateway/outside.h"
#include "gateway/secrets.h"
#include "gateway/throttle.h"

namespace muster::gateway {

using os::http::json_response;
using os::http::Response;

inline Response redirect(const std::string& place) {
  return {.status = 303, .type = "text/plain", .headers = {{"location", place}}};
}

/// What a session or a token stands for. Whether a credential still holds is asked each time it is used.
struct Identity {
  bool has_link = false;                      ///< came by a one-time link
  std::map<std::string, Credential> sites{};  ///< by the site's id
};

/// A browser that has been sent to an outside provider.
struct Detour {
  Attempt attempt{};
  std::string browser{};     ///< also in a cookie, so that nobody can be signed in as another by a link
  std::string invitation{};  ///< a fingerprint
  Identity links_to{};
};

/// All that a gateway remembers.
struct State {
  explicit State(const Options& given) : options(given) {}

  const Options& options;
  Fleet fleet{options};
  Operations operations{fleet};
  std::unique_ptr<NotebookPorts> notebook_ports;
  Secrets<Identity> sessions{24h * 14, 50'000};
  /// By Authorization header. WebDAV sends the password each time, and checking it is slow by design.
  Secrets<Identity> passwords{10min, 10'000};
  /// By person and job. A forgotten page asks for ever, and passing that on would keep the cluster from
  /// pausing.
  Secrets<bool> ended_notebooks{24h * 14, 10'000};
  std::array<std::mutex, 64> password_turns;
  Secrets<Detour> detours{15min, 10'000};
  /// By person, or by address for strangers.
  Throttle requests{2000, 1ms, "there are too many requests"};
  /// A class shares an address, and a person must not be locked out from elsewhere.
  Throttle guesses_by_address{100, 3s, "there have been too many failed attempts from your address"};
  Throttle guesses_by_both{5, 30s, "there have been too many wrong passwords"};
  Throttle guesses_by_name{50, 10s, "there have been too many wrong passwords"};
  std::array<std::atomic<std::int64_t>, 6> answers{};  ///< by the status's first digit
};

/// On each cluster, whoever `pick` finds in its roster.
Identity identity_of(State& state, const std::function<const Person*(const Roster&)>& pick);

enum class Rank { member, admin, operator_rank };
constexpr auto names(Rank) { return "member admin operator"; }

struct Standing {
  std::string user;
  Rank rank = Rank::member;
};

/// One request, and who makes it.
class Visit {
 public:
  Visit(State& whole, os::http::Request& asked);

  State& state;
  os::http::Request& request;
  std::optional<Identity> identity;            ///< as it was when it signed in
  std::map<std::string, std::string> names{};  ///< from the path

  Json body() const { return parse_untrusted(request.body); }
  /// This server's, as the browser knows it.
  std::string origin() const;
  std::string origin_at(std::uint16_t port) const;

  // These ask the controllers, so a removal counts at once.

  /// Came by a one-time link, or administers the control point.
  bool is_operator();
  std::optional<Standing> standing_in(const Site& site);
  bool is_signed_in();

  std::optional<Identity> holder_of_token(const std::string& token) const;
  /// Throws if there is none, or there have been too many attempts.
  Identity holder_of_password(const std::string& name, const std::string& password) const;

  /// For logs.
  std::string who() const;

  std::string cookie(const std::string& purpose) const;
  /// The value of a Set-Cookie header. An empty `value` removes it.
  std::string set_cookie(const std::string& purpose, const std::string& value) const;
  /// Ends the request's session, and gives the response a new one.
  Response signed_in_as(Identity who, Response response) const;

 private:
  std::string cookie_name(const std::string& purpose) const;

  std::optional<bool> is_operator_;
};

/// By the operation's id in openapi.yaml.
using Handlers = std::map<std::string, Response (*)(Visit&)>;

Handlers session_handlers();
Handlers cluster_handlers();
Response metrics(Visit& visit);

}  // namespace muster::gateway
