#include "api/live.h"

#include <fmt/format.h>

#include "control/logged.h"

namespace muster::api {

Live::Live(std::function<Picture()> look) : look_(std::move(look)) {}

bool Live::is_watched() const { return waiting_ > 0 || wall_time() < asked_.load() + 5s; }

void Live::note_change() {
  if (is_watched()) loop_.wake(100ms);
}

Duration Live::refresh() {
  Picture now;
  std::unique_lock lock(mutex_);
  if (!is_watched()) return fresh_ = false, 24h;
  lock.unlock();
  if (!control::logged([&] { now = look_(); })) return 2s;
  lock.lock();
  const auto next = version_ + 1;
  const auto take = [&](Pieces& pieces, auto& present) {
    for (const auto& [name, piece] : pieces) {
      if (piece.value != "null") present.try_emplace(name, "null");
    }
    for (auto& [name, value] : present) {
      if (auto& piece = pieces[name]; piece.value != value) piece = {std::move(value), version_ = next};
    }
  };
  take(parts_, now.parts);
  take(nodes_, now.nodes);
  fresh_ = true;
  changed_.notify_all();
  return 2s;
}

std::string Live::after(std::int64_t version, Duration patience) {
  std::unique_lock lock(mutex_);
  asked_ = wall_time();
  if (!fresh_) {
    lock.unlock();
    loop_.catch_up();
    lock.lock();
    if (!fresh_) throw unavailable("the cluster's state cannot be read", "See `muster logs head`.");
  }
  ++waiting_;
  const bool whole = version <= first_ || version > version_;
  if (!whole && patience > 0s && changed_.wait_for(lock, patience, [&] { return version_ != version; })) {
    // One after another, however fast the cluster changes, so that hundreds of answers leave the cores free
    // for a request or a key that comes between.
    const auto turn = std::max(next_turn_, std::chrono::steady_clock::now());
    next_turn_ = turn + std::min(2000us, 400'000us / waiting_.load());
    lock.unlock();
    std::this_thread::sleep_until(turn);
    lock.lock();
  }
  asked_ = wall_time();
  --waiting_;
  const auto news = [&](const Pieces& pieces) {
    Strings texts;
    for (const auto& [name, piece] : pieces) {
      if (whole ? piece.value != "null" : piece.version > version)
        texts.push_back(dump(name) + ":" + piece.value);
    }
    return fmt::format("{{{}}}", fmt::join(texts, ","));
  };
  return fmt::format(R"({{"version":{},"whole":{},"parts":{},"nodes":{}}})", version_, whole, news(parts_),
                     news(nodes_));
}

}  // namespace muster::api
