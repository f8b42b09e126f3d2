#pragma once

#include <memory>

#include "ports/sites.h"

namespace muster::aws {

/// Clusters on AWS, under the user's credentials. What is under `home` only saves looking: the tags are the
/// truth.
std::unique_ptr<Sites> make_sites(const std::filesystem::path& home, HeadPayload head_payload);

/// On that site's head: this process and those that it starts act for the site's holder, with the head's
/// role.
void become_control_point(const Site& site);

}  // namespace muster::aws
