#include "control/loop.h"

namespace muster::control {

Loop::Loop(std::function<Duration()> step, int rest)
    : thread_([this, step = std::move(step), rest] { run(step, rest); }) {}

Loop::~Loop() { stop(); }

void Loop::run(const std::function<Duration()>& step, int rest) {
  std::unique_lock lock(mutex_);
  for (Steady::duration took{}; !stopping_;) {
    const auto hurried = std::clamp<Steady::duration>(400ms, took * std::min(rest, 2), took * rest);
    const auto rested = finished_ + (Steady::now() < hurried_until_ ? hurried : took * rest);
    if (const auto start = std::max(due_, rested); demanded_ <= begun_ && Steady::now() < start) {
      changed_.wait_until(lock, start);
      continue;
    }
    ++begun_;
    due_ = Steady::time_point::max();
    lock.unlock();
    const auto began = Steady::now();
    const auto pause = step();
    const auto now = Steady::now();
    lock.lock();
    ++ended_;
    due_ = std::min(due_, now + pause);
    finished_ = now;
    took = std::min<Steady::duration>(now - began, 500ms);
    changed_.notify_all();
  }
}

void Loop::wake(Duration within) {
  const std::scoped_lock lock(mutex_);
  if (Steady::now() + within >= due_) return;
  due_ = Steady::now() + within;
  changed_.notify_all();
}

void Loop::hurry(Duration lasting) {
  const std::scoped_lock lock(mutex_);
  if (hurried_until_ < Steady::now()) changed_.notify_all();
  hurried_until_ = std::max(hurried_until_, Steady::now() + lasting);
}

bool Loop::catch_up() {
  std::unique_lock lock(mutex_);
  const auto wanted = demanded_ = begun_ + 1;
  changed_.notify_all();
  changed_.wait(lock, [&] { return ended_ >= wanted || stopping_; });
  return ended_ >= wanted;
}

void Loop::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }
  if (thread_.joinable()) thread_.join();
}

}  // namespace muster::control
