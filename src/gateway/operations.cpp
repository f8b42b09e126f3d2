#include "gateway/operations.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <thread>

namespace muster::gateway {

void Operations::begin(const std::string& cluster, const Operation& operation,
                       std::function<void(const Show&)> work) {
  const std::scoped_lock lock(mutex_);
  if (all_.contains(cluster) && all_[cluster].running)
    throw conflict(fmt::format("another change to cluster {} is under way", cluster), "Wait for it to end.");
  std::thread([this, cluster, work = std::move(work)] {
    std::optional<Error> failure;
    try {
      work([&](const std::string& doing) {
        const std::scoped_lock progress(mutex_);
        all_[cluster].doing = doing;
      });
    } catch (const Error& error) {
      failure = error;
    } catch (const std::exception& error) {
      failure = Error(error.what());
    }
    fleet_.doubt();
    const std::scoped_lock done(mutex_);
    if (!failure) return void(all_.erase(cluster));
    auto& ended = all_[cluster];
    ended = {ended.kind, ended.provider, false, "", failure->what(), failure->remedy()};
    spdlog::warn("cluster {} failed to {}", cluster, ended.kind);
  }).detach();
  all_[cluster] = operation;
}

std::map<std::string, Operation> Operations::all() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(
      all_, [](const auto& entry) { return !entry.second.running && entry.second.age.elapsed() > 15min; });
  return all_;
}

bool Operations::dismiss(const std::string& cluster) {
  const std::scoped_lock lock(mutex_);
  return all_.contains(cluster) && !all_[cluster].running && all_.erase(cluster) > 0;
}

}  // namespace muster::gateway
