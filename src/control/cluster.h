#pragma once

#include "control/pulses.h"
#include "ports/boot.h"
#include "ports/delivery.h"
#include "ports/provider.h"
#include "ports/scheduler.h"
#include "store/store.h"

namespace muster::control {

/// What every use case and reconciler works on.
struct Cluster {
  Store& store;
  Provider& provider;
  Scheduler& scheduler;
  Boot& boot;
  Delivery& delivery;
  Clock now;
  std::function<std::string()> new_token;
  std::shared_ptr<Pulses> pulses = std::make_shared<Pulses>();

  /// What a machine has sent of its own log, or else what its provider has.
  std::string log_of(const std::string& machine) const {
    auto sent = boot.log(machine);
    return sent.empty() ? provider.console(machine) : sent;
  }
};

}  // namespace muster::control
