#pragma once

#include "ports/provider.h"
#include "providers/aws/api.h"
#include "providers/aws/layout.h"

namespace muster::aws {

/// On the head: what the bytes that have passed through it since it started have cost.
class TransferMeter {
 public:
  TransferMeter(const Api& api, const Layout& layout) : api_(api), layout_(layout) {}

  Money read();

 private:
  void install();

  const Api& api_;
  const Layout& layout_;
  std::optional<Stopwatch> tried_;
  bool exact_ = false;  ///< it knows which addresses are free, and which are in other zones
};

/// On the head: what images, snapshots and a managed file system cost an hour, at most.
Money growing_storage(const ClusterSpec& spec, const std::vector<Copy>& copies);

}  // namespace muster::aws
