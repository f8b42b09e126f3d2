#include "model/node.h"

#include "base/enum_names.h"
#include "base/text.h"
#include "model/cluster.h"

namespace muster {

Role role_of(std::string_view group_name) {
  for (const auto role : {Role::login, Role::storage, Role::standby}) {
    if (group_name == name_of(role)) return role;
  }
  return group_name.starts_with(builder_prefix) ? Role::builder : Role::compute;
}

bool Node::takes_jobs() const { return role == Role::compute && scheduler != no_scheduler; }

std::optional<Reading> parse_reading(std::string_view text) {
  std::vector<std::int64_t> all;
  for (const auto word : split(trim(text), ",")) {
    if (const auto number = parse_integer(word); number && *number >= 0) all.push_back(*number);
  }
  return all.size() == 6 ? std::optional<Reading>({all[0], all[1], all[2], all[3], all[4], all[5]})
                         : std::nullopt;
}

}  // namespace muster
