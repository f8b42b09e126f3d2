#pragma once

#include "cli/context.h"
#include "policy/changes.h"

namespace muster::cli {

/// What it would take to make a cluster match a wish, and the price.
struct Plan {
  ClusterSpec wish;
  Quote quote;
  std::vector<policy::Change> changes;
};

/// Touches nothing.
Plan make_plan(const Context& context, const ClusterSpec& wish);

/// Throws if a check has failed. Otherwise shows the plan and, if it changes what is billed, asks.
void approve(const Context& context, const Plan& plan);

/// "about $8.00 a month (100G of disks)".
std::string monthly_cost(const std::vector<Charge>& charges);

}  // namespace muster::cli
