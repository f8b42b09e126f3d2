#pragma once

#include "providers/aws/work.h"

/// Security groups.
namespace muster::aws {

/// `name` is "inside", which every machine has, or "door", which only the head has.
std::string make_group(const Work& work, const std::string& name, const std::string& vpc);
/// Lets the members of `inside` reach each other.
void open_inside(const Work& work, const std::string& group);

/// The ranges that may reach the head's ssh, each with why it may. That is kept in the rule's description.
using Allowed = std::map<std::string, std::string>;
inline constexpr const char* from_file = "the cluster file";
inline constexpr const char* by_hand = "muster allow";
inline constexpr const char* for_control_point = "the control point";

Allowed allowed_by(const Resource* door);
/// Opens ssh to these ranges and no others, and the web app and GridFTP if the cluster has them. `door` is as
/// the group `id` was last seen, if it was. Without `spec`, those two stay open or closed as they are.
void set_allowed(const Api& api, const std::string& id, const Resource* door, const Allowed& wanted,
                 const ClusterSpec* spec = nullptr);

/// This machine's address, as AWS sees it, as a range.
std::string own_range(const Api& api);
/// Makes the file's ranges those of `spec` or, if it has none, moves this machine's rule to its present
/// address.
Allowed wanted_by(const Api& api, const Strings& file_ranges, const std::string& machine, Allowed now);

}  // namespace muster::aws
