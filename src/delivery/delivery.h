#pragma once

#include <memory>

#include "ports/delivery.h"

namespace muster::delivery {

/// For use on the head. It copies with rclone and rsync, and sends with libcurl.
std::unique_ptr<Delivery> make_delivery();

}  // namespace muster::delivery
