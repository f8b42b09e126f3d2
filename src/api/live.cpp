#include "api/live.h"

#include <fmt/format.h>

#include "control/logged.h"

namespace muster::api {

Live::Live(std::function<Json()> look) : look_(std::move(look)) {}

bool Live::is_watched() const { return waiting_ > 0 || wall_time() < asked_.load() + 5s; }

void Live::note_change() {
  if (is_watched()) loop_.wake(100ms);
}

Duration Live::refresh() {
  Json now;
  std::unique_lock lock(mutex_);
  if (!is_watched()) return fresh_ = false, 24h;
  lock.unlock();
  if (!control::logged([&] { now = look_(); })) return 2s;
  lock.lock();
  const auto next = version_ + 1;
  const auto take = [&](Pieces& pieces, Json& present) {
    for (const auto& [name, piece] : pieces) {
      if (!piece.value.is_null()) present.emplace(name, nullptr);
    }
    for (auto& [name, value] : present.get_ref<Json::object_t&>()) {
      auto& piece = pieces[name];
      if (piece.value == value) continue;
      piece.text = dump(name) + ":" + dump(value);
      piece.value = std::move(value);
      piece.version = version_ = next;
    }
  };
  take(parts_, now["parts"]);
  take(nodes_, now["nodes"]);
  fresh_ = true;
  woken_ = 0;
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
  const bool waits = version_ == version;
  if (changed_.wait_for(lock, patience, [&] { return version_ != version; }) && waits) {
    // One after another, so that hundreds of answers do not hold up a request or a key that comes between.
    const auto turn = 1500us * (woken_++ % 250);
    lock.unlock();
    std::this_thread::sleep_for(turn);
    lock.lock();
  }
  asked_ = wall_time();
  --waiting_;
  const bool whole = version <= first_ || version > version_;
  const auto news = [&](const Pieces& pieces) {
    std::vector<std::string_view> texts;
    for (const auto& [name, piece] : pieces) {
      if (whole ? !piece.value.is_null() : piece.version > version) texts.emplace_back(piece.text);
    }
    return fmt::format("{{{}}}", fmt::join(texts, ","));
  };
  return fmt::format(R"({{"version":{},"whole":{},"parts":{},"nodes":{}}})", version_, whole, news(parts_),
                     news(nodes_));
}

}  // namespace muster::api
