#pragma once

#include "model/cluster.h"
#include "model/yaml_reader.h"

namespace muster {

/// Reads the cluster file's `web:`.
void read_web(const YamlValue& value, Web& web);

/// Whether secrets may be sent there: it is https, or stays on this machine.
bool is_private_url(const std::string& url);

}  // namespace muster
