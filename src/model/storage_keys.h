#pragma once

#include "model/cluster.h"
#include "model/yaml_reader.h"

namespace muster {

/// The cluster file's `storage`.
void read_storage(const YamlValue& value, ClusterSpec& spec);

}  // namespace muster
