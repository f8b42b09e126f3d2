#pragma once

#include <atomic>
#include <unordered_map>

#include "base/json.h"
#include "control/loop.h"

namespace muster::api {

/// The JSON of each piece, by its name.
struct Picture {
  std::unordered_map<std::string, std::string> parts, nodes;
};

/// One picture of the cluster for all who watch it, from which each gets what they lack. It costs nothing
/// while nobody watches.
class Live {
 public:
  explicit Live(std::function<Picture()> look);

  /// From any thread.
  void note_change();

  /// The JSON of what differs from that version, once something does or `patience` has passed.
  std::string after(std::int64_t version, Duration patience);

 private:
  struct Piece {
    std::string value = "null";
    std::int64_t version = 0;
  };
  using Pieces = std::map<std::string, Piece>;

  bool is_watched() const;
  Duration refresh();

  std::function<Picture()> look_;
  std::mutex mutex_;
  std::condition_variable changed_;
  /// Versions start from the time, so that one from an earlier controller is known as that.
  const std::int64_t first_ = wall_time().time_since_epoch() / 1ms;
  std::int64_t version_ = first_;
  Pieces parts_, nodes_;
  bool fresh_ = false;
  std::chrono::steady_clock::time_point next_turn_;
  std::atomic<int> waiting_ = 0;
  std::atomic<Time> asked_{};
  control::Loop loop_{[this] { return refresh(); }, 3};
};

}  // namespace muster::api
