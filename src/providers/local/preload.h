#pragma once

#include <string>

namespace muster::local {

/// The shared library that is built from attributes/.
std::string attributes_library();

}  // namespace muster::local
