#include "providers/aws/head.h"

#include <fmt/format.h>

#include "providers/aws/instances.h"
#include "providers/aws/roles.h"
#include "providers/common/user_data.h"

namespace muster::aws {
namespace {

using Sort = Failure::Sort;

Resource run_one(const Work& work, Json parameters) {
  parameters["ClientToken"] = work.token(parameters);
  for (;;) {
    try {
      auto head = instances_in(work.call("RunInstances", parameters)).at(0);
      if (!is_leaving(head.state)) return head;
    } catch (const Failure& failure) {
      if (failure.code != "IdempotentInstanceTerminated") throw;
    }
    // The token's answer is an earlier head that somebody has terminated.
    parameters["ClientToken"] = work.token(parameters);
  }
}

}  // namespace

std::string door_of(const Resource& head) {
  const auto outside = text(head.facts, "ipAddress");
  return outside.empty() ? text(head.facts, "privateIpAddress") : outside;
}

Resource launch_head(const Work& work, const HeadKeys& keys, const Strings& groups,
                     const std::function<std::string(const Zone&)>& subnet_in) {
  const auto& spec = work.spec();
  // A volume cannot leave its zone, which the survey has put first.
  const std::span zones(work.layout.zones.data(),
                        work.have.find("data") != nullptr ? 1 : work.layout.zones.size());
  for (const auto& type : spec.head.types()) {
    for (const auto& zone : zones) {
      const auto subnet = std::ranges::contains(zone.types, type) ? subnet_in(zone) : "";
      if (subnet.empty()) continue;
      Resource head;
      const auto parameters = run_parameters(
          {.type = type,
           .image = work.layout.image_of(spec.head),
           .disk = spec.head.disk,
           .subnet = subnet,
           .groups = groups,
           .public_address = work.layout.public_head,
           .profile = profile_for(work.site, "head"),
           .user_data = cloud::head_user_data(keys.host_private, keys.root),
           .tags = work.tags("head", {{tag::host_key, keys.host_public}, {tag::system, spec.os}})});
      if (tolerating({Sort::no_capacity}, [&] { head = run_one(work, parameters); })) return head;
    }
  }
  throw Error(fmt::format("AWS has no {} for the head in {}", listed(spec.head.types()),
                          zones.size() == 1 ? zones[0].name : spec.region),
              "Try again in a few minutes, or choose another type with 'head: {type: ...}'.");
}

Resource start_head(const Api& api, Resource head, const Strings& types) {
  const auto reaches = [&](const char* state, const char* what) {
    head = await_part(api, head.tag(tag::id), Kind::instance, head.id, what,
                      [&](const Resource& now) { return now.state == state; });
  };
  if (head.state == "stopping") reaches("stopped", "the head to stop");
  if (head.state == "stopped") {
    api.ec2("DeleteTags", {{"ResourceId", one(head.id)},
                           {"Tag", Json::array({{{"Key", tag::ready}}, {{"Key", tag::note}}})}});
    auto present = text(head.facts, "instanceType");
    const auto starts_as = [&](const std::string& type) {
      return tolerating({Sort::no_capacity}, [&] {
        if (std::exchange(present, type) != type)
          api.ec2("ModifyInstanceAttribute", {{"InstanceId", head.id}, {"InstanceType", {{"Value", type}}}});
        once_visible([&] { return api.ec2("StartInstances", {{"InstanceId", one(head.id)}}); });
      });
    };
    if (std::ranges::none_of(types, starts_as)) {
      throw Error(fmt::format("AWS has no {} for the head in {}, where the cluster's data is", listed(types),
                              text(head.facts, "placement/availabilityZone")),
                  "Nothing is lost. Try again in a few minutes, or choose another type with 'head: {type: "
                  "...}' and run `muster up`.");
    }
  }
  if (head.state != "running") reaches("running", "the head to start");
  return head;
}

}  // namespace muster::aws
