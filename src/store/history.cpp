#include "store/database.h"
#include "store/store.h"

namespace muster {

static void columns(Deed& deed, auto visit) {
  visit("id", deed.id);
  visit("time", deed.time);
  visit("who", deed.who);
  visit("what", deed.what);
}

static void columns(Census& census, auto visit) {
  visit("time", census.time);
  visit("starting", census.starting);
  visit("busy", census.busy);
  visit("idle", census.idle);
  visit("stopping", census.stopping);
}

void Store::add(const Deed& deed) {
  db_->execute("INSERT INTO deeds VALUES (NULL, ?, ?, ?)", deed.time, deed.who, deed.what);
}

std::vector<Deed> Store::deeds(std::int64_t before, std::int64_t at_most) {
  return db_->select<Deed>("SELECT * FROM deeds WHERE id < ? ORDER BY id DESC LIMIT ?", before, at_most);
}

void Store::take_census(Time now) {
  db_->execute(R"(
      INSERT INTO census SELECT NULL, ?, * FROM (
        SELECT total(state = 'booting'), total(state IN ('ready', 'draining') AND idle_since IS NULL),
               total(state = 'ready' AND idle_since NOT NULL),
               total(state = 'terminating' OR state = 'draining' AND idle_since NOT NULL)
        FROM nodes INDEXED BY one_live_node_a_name WHERE state != 'gone' AND role = 'compute'
        EXCEPT SELECT starting, busy, idle, stopping FROM census WHERE id = (SELECT max(id) FROM census)))",
               now);
  db_->execute("DELETE FROM census WHERE id <= (SELECT max(id) FROM census) - 200000");
}

std::vector<Census> Store::census_since(Time from) {
  return db_->select<Census>(
      "SELECT * FROM census WHERE time >= ifnull((SELECT max(time) FROM census WHERE time <= ?), 0) ORDER BY "
      "time, id",
      from);
}

}  // namespace muster
