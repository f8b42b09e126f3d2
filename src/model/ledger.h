#pragma once

#include "base/text.h"
#include "base/units.h"

namespace muster {

/// What money went on. Idle is a compute node without a job, also while it boots and for the rest of its
/// billing step.
enum class Spent { job, idle, standing, storage, transfer };
constexpr auto names(Spent) { return "job idle standing storage transfer"; }

/// One line of the ledger. What does not apply is empty.
struct Expense {
  std::string day{};
  Spent kind = Spent::idle;
  std::string group{};
  std::string user{};
  std::string job{};  ///< a whole array is one
  std::string name{};
  Money amount{};
};

/// The time that one attempt at a job had its nodes.
struct Use {
  std::string job{};
  std::string name{};
  std::string user{};
  Strings nodes{};
  int cpus = 0;  ///< on all of them
  Time from{};
  Time to = Time::max();
};

}  // namespace muster
