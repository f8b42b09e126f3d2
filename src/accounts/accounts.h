#pragma once

#include <memory>

#include "ports/accounts.h"

namespace muster::accounts {

/// Keeps them as files in the published folder, which every machine reads afresh.
std::unique_ptr<Accounts> make_accounts();

}  // namespace muster::accounts
