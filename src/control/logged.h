#pragma once

#include <spdlog/spdlog.h>

#include <functional>

namespace muster::control {

/// False, after logging why, if the step fails.
inline bool logged(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return false;
  }
}

}  // namespace muster::control
