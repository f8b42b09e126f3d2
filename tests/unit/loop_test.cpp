#include "control/loop.h"

#include <gtest/gtest.h>

#include <atomic>

#include "os/process.h"

namespace muster::control {
namespace {

TEST(Loop, PutsOffAWakeAfterASlowStepUnlessItIsHurried) {
  std::atomic<int> steps = 0;
  Loop loop(
      [&]() -> Duration {
        std::this_thread::sleep_for(10ms);
        ++steps;
        return 24h;
      },
      1'000'000);
  loop.catch_up();
  const int before = steps;
  loop.wake();
  std::this_thread::sleep_for(100ms);
  EXPECT_EQ(steps, before);
  loop.hurry(1min);
  os::eventually(30s, [&] { return steps != before; });
  EXPECT_EQ(steps, before + 1);
}

}  // namespace
}  // namespace muster::control
