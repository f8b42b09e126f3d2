#pragma once

#include "model/cluster.h"
#include "model/ledger.h"
#include "model/node.h"

/// What time costs, and whose it was. Pure.
namespace muster::policy {

/// From when a node's time has yet to be entered in the ledger.
inline Time unbilled_from(const Node& node) { return std::max(node.launched, node.billed_until); }

/// What that time comes to if the node ends at `end`, or earlier if it has.
Money owed(const Node& node, Time end, Billing billing);

/// That time up to `horizon`, and all of it for a node that has gone by then. While a node has jobs, they
/// share its whole price by their CPUs.
std::vector<Expense> node_expenses(const std::vector<Node>& nodes, const std::vector<Use>& uses, Time horizon,
                                   Billing billing);

/// One for each day.
std::vector<Expense> steady_expenses(Spent kind, Money hourly, Time from, Time to);

}  // namespace muster::policy
