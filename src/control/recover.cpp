#include "control/recover.h"

#include <fmt/format.h>

#include "control/books.h"
#include "control/people.h"
#include "policy/changes.h"

namespace muster::control {

void recover(Cluster& cluster, const Site& site, const std::string& boot_id) {
  auto& store = cluster.store;
  if (store.setting("boot") == boot_id) return;
  const bool created = store.setting("life") != site.life;
  if (created) cluster.scheduler.erase();

  const auto now = cluster.now();
  store.transaction([&] {
    const auto stopped = reopen_books(store, now);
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
    store.take_census(stopped);
    for (auto& job : created ? store.open_jobs() : std::vector<Job>{}) {
      job.state = JobState::cancelled;
      job.detail = "the cluster was taken down";
      store.save(job);
    }
    // Whoever has started the head is told next why such a file is refused.
    const bool is_safe = count_people(store) <= 1 || cluster.scheduler.tells_users_apart(site.spec.groups);
    auto spec = site.spec;
    if (!is_safe) {
      const auto before = store.spec();
      std::tie(spec.groups, spec.automatic) = std::tie(before.groups, before.automatic);
    }
    store.save(spec);
    store.forgive_groups();
    store.set("life", site.life);
    store.set("boot", boot_id);
    store.set("unclaimed start", created ? "created" : "resumed");
    store.add(Event{0, now, "cluster", created ? "created" : "resumed",
                    created ? "the cluster was created" : "the cluster was resumed"});
  });
}

void apply(Cluster& cluster, const ClusterSpec& spec, const std::string& who) {
  auto& store = cluster.store;
  store.transaction([&] {
    for (const auto& change : policy::changes_between(store.spec(), spec)) {
      const auto what = fmt::format("{} {}: {}", change.action, change.subject, change.detail);
      store.add(Event{0, cluster.now(), "cluster", "changed", what});
      store.add(Deed{0, cluster.now(), who, "changed the cluster: " + what});
    }
    // Whoever starts a head tells it next what is wanted.
    if (const auto start = store.setting("unclaimed start"); !start.empty()) {
      store.add(Deed{0, cluster.now(), who, start + " the cluster"});
      store.set("unclaimed start", "");
    }
    if (spec.budget != store.spec().budget || spec.pause_after != store.spec().pause_after || spec.only_data)
      store.set("stopping", "");
    store.save(spec);
    store.forgive_groups();
  });
}

}  // namespace muster::control
