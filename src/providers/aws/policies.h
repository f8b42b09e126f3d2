#pragma once

#include "model/cluster.h"
#include "providers/aws/wire.h"

/// IAM documents.
namespace muster::aws {

/// The least that a user needs for this cluster.
Json user_policy(const std::string& account, const ClusterSpec& spec);

/// For the head's role. It reaches only what has the tag `key` with `value`, and these images. A control
/// point has a user's rights besides.
Json head_policy(const std::string& account, const ClusterSpec& spec, const std::string& key,
                 const std::string& value, const std::string& node_role, const Strings& images);

/// For the nodes' role: the buckets, and nothing else.
Json node_policy(const ClusterSpec& spec);

/// Lets EC2 hand a role to a machine.
Json trust_policy();

}  // namespace muster::aws
