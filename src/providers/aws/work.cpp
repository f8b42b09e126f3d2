#include "providers/aws/work.h"

#include "os/file.h"

namespace muster::aws {

Json Work::call(const std::string& action, const Json& parameters) const {
  return once_visible([&] { return api.ec2(action, parameters); });
}

void Work::ensure(const std::string& action, const Json& parameters) const {
  tolerating({Failure::Sort::exists}, [&] { call(action, parameters); });
}

std::string Work::part(const std::string& name, const Creation& how, Json parameters,
                       const Tags& more) const {
  if (const auto* existing = have.find(name)) return existing->id;
  parameters["TagSpecification"] = one(tagging(how.resource_type, tags(name, more)));
  if (how.takes_token) parameters["ClientToken"] = os::random_hex(16);
  return text(call(how.action, parameters), how.id);
}

void set_tags(const Api& api, const Strings& ids, const Tags& tags) {
  for (const auto& batch : batches(ids, 200)) {
    once_visible([&] { return api.ec2("CreateTags", {{"ResourceId", batch}, {"Tag", tag_list(tags)}}); });
  }
}

}  // namespace muster::aws
