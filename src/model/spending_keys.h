#pragma once

#include "model/cluster.h"
#include "model/yaml_reader.h"

namespace muster {

/// Readers for the top-level keys of a cluster file that limit what it spends, and say whom to tell.
YamlValue::Fields spending_keys(ClusterSpec& spec);

/// Whether it is an email address that can stand in a header as it is.
bool is_mail_address(std::string_view text);

}  // namespace muster
