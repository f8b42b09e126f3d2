#include "providers/aws/access.h"

#include <fmt/format.h>

#include "base/addresses.h"
#include "os/process.h"
#include "ports/sites.h"

namespace muster::aws {
namespace {

constexpr std::string_view own_prefix = "the address of machine ";

/// The ports of the web app, and of GridFTP, are one rule each, since a group may have few.
int last_port(int port) {
  return port + (port == 443                    ? layout::notebook_ports
                 : port == layout::gridftp_port ? layout::gridftp_ports - 1
                                                : 0);
}

Json rules_for(int port, const Allowed& ranges, bool described) {
  Json rule{{"IpProtocol", "tcp"}, {"FromPort", port}, {"ToPort", last_port(port)}};
  for (const auto& [range, why] : ranges) {
    const bool v6 = range.contains(':');
    rule[v6 ? "Ipv6Ranges" : "IpRanges"].push_back(
        {{v6 ? "CidrIpv6" : "CidrIp", range}, {"Description", described ? Json(why) : Json()}});
  }
  return one(rule);
}

Allowed allowed_at(const Resource* door, int port) {
  Allowed allowed;
  if (door == nullptr) return allowed;
  for (const auto& rule : items(door->facts, "ipPermissions")) {
    if (text(rule, "fromPort") != std::to_string(port) ||
        text(rule, "toPort") != std::to_string(last_port(port)))
      continue;
    for (const auto& range : items(rule, "ipRanges"))
      allowed[text(range, "cidrIp")] = text(range, "description");
    for (const auto& range : items(rule, "ipv6Ranges"))
      allowed[text(range, "cidrIpv6")] = text(range, "description");
  }
  return allowed;
}

void set_rules(const Api& api, const std::string& door, int port, const Allowed& now, const Allowed& wanted) {
  Allowed surplus, missing;
  std::ranges::set_difference(now, wanted, std::inserter(surplus, surplus.end()));
  std::ranges::set_difference(wanted, now, std::inserter(missing, missing.end()));
  // One at a time, since a call that meets one rule that is done already does none.
  for (const auto& rule : surplus) {
    tolerating({Failure::Sort::absent}, [&] {
      api.ec2("RevokeSecurityGroupIngress",
              {{"GroupId", door}, {"IpPermissions", rules_for(port, {rule}, false)}});
    });
  }
  for (const auto& rule : missing) {
    tolerating({Failure::Sort::exists}, [&] {
      once_visible([&] {
        return api.ec2("AuthorizeSecurityGroupIngress",
                       {{"GroupId", door}, {"IpPermissions", rules_for(port, {rule}, true)}});
      });
    });
  }
}

}  // namespace

std::string make_group(const Work& work, const std::string& name, const std::string& vpc) {
  return work.part(name, {"CreateSecurityGroup", "security-group", "groupId"},
                   {{"VpcId", vpc},
                    {"GroupName", fmt::format("muster-{}-{}", work.site.id, name)},
                    {"GroupDescription", "muster cluster " + work.spec().name}});
}

void open_inside(const Work& work, const std::string& group) {
  const auto* existing = work.have.find("inside");
  // EFA needs the outward rule too, although all traffic may leave.
  for (const auto& [action, list] : {std::pair{"AuthorizeSecurityGroupIngress", "ipPermissions"},
                                     {"AuthorizeSecurityGroupEgress", "ipPermissionsEgress"}}) {
    if (existing != nullptr && std::ranges::contains(texts(existing->facts, list, "groups/0/groupId"), group))
      continue;
    work.ensure(action,
                {{"GroupId", group},
                 {"IpPermissions", one({{"IpProtocol", "-1"}, {"Groups", one({{"GroupId", group}})}})}});
  }
}

Allowed allowed_by(const Resource* door) { return allowed_at(door, 22); }

void set_allowed(const Api& api, const std::string& id, const Resource* door, const Allowed& wanted,
                 const ClusterSpec* spec) {
  const auto set = [&](int port, const Allowed& ranges) {
    set_rules(api, id, port, allowed_at(door, port), ranges);
  };
  set(22, wanted);
  for (const int port : {443, layout::gridftp_port}) {
    const bool open = spec == nullptr ? !allowed_at(door, port).empty()
                      : port == 443   ? spec->web.serve
                                      : spec->gridftp;
    set(port, open ? wanted : Allowed{});
  }
  // A certificate authority asks from addresses that it does not publish. Something listens only while it
  // does.
  if (spec != nullptr) set(80, spec->web.acme_email.empty() ? Allowed{} : Allowed{{"0.0.0.0/0", "ACME"}});
}

std::string own_range(const Api& api) {
  try {
    if (on_control_point()) return checked_range(from_metadata("public-ipv4"));
    if (!api.endpoint.empty()) return checked_range(os::web::own_address_towards(api.endpoint));
    // Not through a proxy, which ssh will not use.
    return checked_range(std::string(trim(
        os::web::fetch({.url = "https://checkip.amazonaws.com", .patience = 15s, .direct = true}).body)));
  } catch (const Error& error) {
    throw Error(fmt::format("this machine's own address could not be found: {}", error.what()),
                "Name the addresses that may connect under 'allow:' in the cluster file.");
  }
}

Allowed wanted_by(const Api& api, const Strings& file_ranges, const std::string& machine, Allowed now) {
  const auto own = std::string(own_prefix) + machine;
  std::erase_if(now, [&](const auto& rule) {
    return rule.second == from_file ||
           (file_ranges.empty() ? rule.second == own : rule.second.starts_with(own_prefix));
  });
  for (const auto& range : file_ranges) now.emplace(range, from_file);
  if (on_control_point())
    std::erase_if(now, [](const auto& rule) { return rule.second == for_control_point; });
  if (file_ranges.empty() || on_control_point())
    now.emplace(own_range(api), on_control_point() ? for_control_point : own);
  return now;
}

}  // namespace muster::aws
