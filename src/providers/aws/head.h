#pragma once

#include "providers/aws/work.h"

namespace muster::aws {

struct HeadKeys {
  std::string root;  ///< this machine's public key
  std::string host_private;
  std::string host_public;
};

/// Launches the head in the first zone that has room for it. `subnet_in` may wait for the subnet.
Resource launch_head(const Work& work, const HeadKeys& keys, const Strings& groups,
                     const std::function<std::string(const Zone&)>& subnet_in);

/// Starts a head that is stopped, as the first of `types` that can be had, and returns it once it runs.
Resource start_head(const Api& api, Resource head, const Strings& types);

/// Where the user reaches it: its public address, or its private one in a network without any.
std::string door_of(const Resource& head);

}  // namespace muster::aws
