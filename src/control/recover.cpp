#include "control/recover.h"

#include <fmt/format.h>

#include "control/books.h"
#include "policy/changes.h"

namespace muster::control {

void recover(Cluster& cluster, const Site& site, const std::string& boot_id) {
  auto& store = cluster.store;
  if (store.setting("boot") == boot_id) return;
  const bool created = store.setting("life") != site.life;
  if (created) cluster.scheduler.erase();

  const auto now = cluster.now();
  store.transaction([&] {
    reopen_books(store, now);
    store.set("stopping", "");
    for (auto& node : store.live_nodes()) {
      if (node.fate == Fate::none) {
        node.fate = Fate::paused;
        node.ends_because = created ? "the cluster was taken down" : "the cluster was paused";
      }
      node.state = NodeState::gone;
      node.since = now;
      store.save(node);
    }
    for (auto& job : created ? store.open_jobs() : std::vector<Job>{}) {
      job.state = JobState::cancelled;
      job.detail = "the cluster was taken down";
      store.save(job);
    }
    store.save(site.spec);
    store.forgive_groups();
    store.set("life", site.life);
    store.set("boot", boot_id);
    store.add(Event{0, now, "cluster", created ? "created" : "resumed",
                    created ? "the cluster was created" : "the cluster was resumed"});
  });
}

void apply(Cluster& cluster, const ClusterSpec& spec) {
  auto& store = cluster.store;
  store.transaction([&] {
    for (const auto& change : policy::changes_between(store.spec(), spec)) {
      store.add(Event{0, cluster.now(), "cluster", "changed",
                      fmt::format("{} {}: {}", change.action, change.subject, change.detail)});
    }
    if (spec.budget != store.spec().budget || spec.pause_after != store.spec().pause_after)
      store.set("stopping", "");
    store.save(spec);
    store.forgive_groups();
  });
}

}  // namespace muster::control
