#pragma once

#include <memory>

#include "os/web.h"
#include "providers/aws/credentials.h"
#include "providers/aws/failure.h"
#include "providers/aws/wire.h"

namespace muster::aws {

/// Calls to AWS in one region. Each throws Failure, after repeating for up to `patience` whatever is safe to
/// repeat. Parameters have the names that they have on the wire.
struct Api {
  std::shared_ptr<Credentials> credentials{};
  std::string region{};
  std::string endpoint{};  ///< of every service, in place of AWS's own
  Duration patience = 2min;
  int tries = 9;  ///< of a call that fails for another reason than throttling

  Api in(std::string other_region) const {
    return {credentials, std::move(other_region), endpoint, patience, tries};
  }
  Api within(Duration other_patience) const { return {credentials, region, endpoint, other_patience, tries}; }
  /// For what muster can do without.
  Api briefly() const { return {credentials, region, endpoint, 10s, 2}; }

  Json ec2(const std::string& action, Json parameters = {}) const;
  /// The items at `list` of every page.
  Json ec2_all(const std::string& action, Json parameters, const std::string& list) const;
  Json iam(const std::string& action, Json parameters) const;
  Json sts(const std::string& action) const;
  Json pricing(const std::string& action, const Json& body) const;
  Json quotas(const std::string& action, const Json& body) const;
  Json fsx(const std::string& action, const Json& body) const;
  /// `action` is for messages. `path` follows the version, and has its query.
  Json efs(const std::string& action, const std::string& method, const std::string& path,
           const Json& body = {}) const;
  Json route53(const std::string& action, const std::string& path, const std::string& xml_to_post = {}) const;
};

/// The items at `list` of every page. `fetch` is given what the last page had at `next`, which is empty at
/// first.
Json all_pages(std::string_view list, std::string_view next,
               const std::function<Json(const std::string&)>& fetch);

/// How long a change may take to show in listings.
Duration listing_lag();

/// For a call that names things that were only just made: repeats it for as long as they may not be ready.
Json once_visible(const std::function<Json()>& call);

/// Polls `done` at a rate that AWS tolerates. Throws if `what` has not happened after `patience`.
void await(const std::string& what, Duration patience, const std::function<bool()>& done);

}  // namespace muster::aws
