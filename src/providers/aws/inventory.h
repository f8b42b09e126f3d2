#pragma once

#include "providers/aws/api.h"
#include "providers/aws/layout.h"

namespace muster::aws {

/// In an order in which they can be deleted.
enum class Kind {
  instance,
  image,
  nat,
  endpoint,
  peering,
  file_system,
  fsx,
  address,
  placement,
  snapshot,
  volume,
  subnet,
  gateway,
  route_table,
  group,
  vpc
};

struct Resource {
  Kind kind{};
  std::string id{};
  std::string state{};
  Tags tags{};
  Json facts{};  ///< as AWS describes it

  /// Empty if it lacks it.
  std::string tag(const std::string& key) const;
  /// Its place in the site, such as "head" or "private-us-east-1a".
  std::string part() const { return tag(tag::part); }
  bool is_data() const;
};

struct Inventory {
  std::vector<Resource> all{};  ///< by id

  /// Null if there is none. One that is being deleted does not count.
  const Resource* find(const std::string& part) const;
  std::vector<const Resource*> every(const std::string& part) const;
  /// Whether `down` keeps it: the data, and the free parts of the network that FSx cannot be without.
  bool keeps(const Resource& resource) const;
};

/// What exists with all these tags. A value of "*" matches any.
std::vector<Resource> look_up(const Api& api, Kind kind, const Tags& tags, bool also_ended = false);
/// One, unless it has none or a lost reply has left a twin.
std::vector<Resource> heads_of(const Api& api, const std::string& site_id);

/// All that exists of one site, or with "*" of every site.
Inventory take_inventory(const Api& api, const std::string& site_id);
/// Polls one part until `done`, and returns it.
Resource await_part(const Api& api, const std::string& site_id, Kind kind, const std::string& id,
                    const std::string& what, const std::function<bool(const Resource&)>& done);
/// The instances of a reply to RunInstances.
std::vector<Resource> instances_in(const Json& reservation);

/// Whether a resource in this state is gone, or on its way there.
bool is_leaving(const std::string& state);

}  // namespace muster::aws
