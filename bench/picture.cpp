// Serves the controller's own live picture of a store with 5,000 nodes, which are rows and no machines.
// Prints its port, and then "BUSY TIME" after each change, until its input closes.

#include <fmt/format.h>

#include <thread>

#include "api/live.h"
#include "api/views.h"
#include "fakes/fake_scheduler.h"
#include "fakes/inert.h"
#include "os/http.h"
#include "os/socket.h"

int main() try {
  using namespace muster;
  constexpr int count = 5000, a_change = 10;
  fakes::World world(1);
  fakes::FakeProvider provider(world, 0s);
  fakes::FakeScheduler scheduler(world, provider);
  fakes::NameOnlyBoot boot;
  fakes::NoDelivery delivery;
  Store store(":memory:");
  control::Cluster cluster{store, provider, scheduler, boot, delivery, wall_time, [] { return ""; }};
  auto spec = default_spec("bench", "aws");
  spec.automatic = false;
  spec.budget.total = from_dollars(1e6);
  spec.groups[0].max = count;
  std::vector<Node> nodes;
  store.transaction([&] {
    store.save(spec);
    for (int number = 1; number <= count; ++number) {
      const auto& group = spec.groups[0];
      store.save(nodes.emplace_back(Node{.name = group.node_name(number),
                                         .group = group.name,
                                         .recipe = group.recipe(),
                                         .state = NodeState::ready,
                                         .created = wall_time(),
                                         .launched = wall_time(),
                                         .hourly = from_dollars(0.1),
                                         .machine = std::to_string(number),
                                         .idle_since = wall_time()}));
    }
  });
  control::Gauges gauges;
  api::Live live([&] { return api::live_view(cluster, {}, gauges); });
  store.at_once([&] { store.on_commit = [&] { live.note_change(); }; });
  const auto listener = os::listen_tcp("127.0.0.1", 0);
  std::thread([&] {
    os::http::serve(listener, [&](const auto& request) {
      return os::http::Response{.body = live.after(request.number("after", 0, INT64_MAX), 25s)};
    });
  }).detach();
  std::thread([] { os::read_all(0), std::_Exit(0); }).detach();
  fmt::print("{}\n", os::port_of(listener));

  // Four changes a second, and each node's reading every 15 seconds, as on a cloud.
  for (int busy = 0, read = 0; busy < count; std::this_thread::sleep_for(250ms)) {
    for (const int end = read + count / 60; read < end; ++read)
      gauges.note(nodes[read % count].machine,
                  {std::int64_t{read} * (read % 97), read * 100L, read % 89, 100, 1, 100});
    store.transaction([&] {
      for (const int end = busy + a_change; busy < end; ++busy) {
        nodes[busy].idle_since.reset();
        store.save(nodes[busy]);
      }
    });
    fmt::print("{} {}\n", busy, wall_time().time_since_epoch() / 1ms);
    std::fflush(stdout);
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
