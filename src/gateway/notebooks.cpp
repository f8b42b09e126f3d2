#include "gateway/notebooks.h"

#include <fmt/format.h>

#include <thread>

#include "os/socket.h"

namespace muster::gateway {

NotebookPorts::NotebookPorts(const Options& options, os::http::Front front, Handler handler)
    : options_(options), front_(std::move(front)), handler_(std::move(handler)) {
  front_.headers["content-security-policy"] = "frame-ancestors 'self'";
}

std::uint16_t NotebookPorts::of(const std::string& site_id) {
  constexpr int widely_blocked = 445;
  const std::scoped_lock lock(mutex_);
  const auto last = std::min(options_.port + layout::notebook_ports, 65535);
  for (int port = options_.port + 1; !ports_.contains(site_id); ++port) {
    if (port > last)
      throw unavailable(
          fmt::format("none of the ports {} to {} is free for notebooks", options_.port + 1, last));
    if (port == widely_blocked) continue;
    os::Fd listener;
    try {
      listener = os::listen_tcp(options_.address, static_cast<std::uint16_t>(port));
    } catch (const Error&) {
      continue;
    }
    std::thread([this, site_id, listener = std::move(listener)] {
      os::http::serve(listener, [&](auto& request) { return handler_(request, site_id); },
                      {.request = std::nullopt, .front = &front_});
    }).detach();
    ports_[site_id] = static_cast<std::uint16_t>(port);
  }
  return ports_.at(site_id);
}

}  // namespace muster::gateway
