#pragma once

#include "cli/context.h"

namespace muster::cli {

/// Hands over a link to that place in the app. Unless the app is being served already, it then serves it, and
/// does not return.
void open_app(const Context& context, const std::string& place = {});

}  // namespace muster::cli
