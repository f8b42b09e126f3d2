#include "gateway/notebooks.h"

#include <fmt/format.h>

#include <thread>
#include <utility>

#include "gateway/entrances.h"
#include "os/socket.h"

namespace muster::gateway {

namespace {

os::Path port_file(const Options& options, const std::string& site_id) {
  return own_folder(options.home, "notebook-ports") / site_id;
}

}  // namespace

NotebookPorts::NotebookPorts(const Options& options, os::http::Front front, Handler handler,
                             const Strings& site_ids)
    : options_(options), front_(std::move(front)), handler_(std::move(handler)) {
  front_.headers["content-security-policy"] = "frame-ancestors 'self'";
  for (const auto& id : site_ids)
    listen(id, parse_integer(os::read_tail(port_file(options, id), 5)).value_or(0));
}

bool NotebookPorts::listen(const std::string& site_id, std::int64_t port) {
  constexpr int widely_blocked = 445;
  if (std::cmp_less_equal(port, options_.port) ||
      port > std::min(options_.port + layout::notebook_ports, 65535) || port == widely_blocked)
    return false;
  os::Fd listener;
  try {
    listener = os::listen_tcp(options_.address, static_cast<std::uint16_t>(port));
  } catch (const Error&) {
    return false;
  }
  std::thread([this, site_id, listener = std::move(listener)] {
    os::http::serve(listener, [&](auto& request) { return handler_(request, site_id); },
                    {.request = std::nullopt, .front = &front_});
  }).detach();
  ports_[site_id] = static_cast<std::uint16_t>(port);
  return true;
}

std::uint16_t NotebookPorts::of(const std::string& site_id) {
  const std::scoped_lock lock(mutex_);
  for (int step = 1; !ports_.contains(site_id); ++step) {
    if (step > layout::notebook_ports)
      throw unavailable(
          fmt::format("none of the {} ports after {} is free for notebooks", step - 1, options_.port));
    if (listen(site_id, options_.port + step))
      os::write_file(port_file(options_, site_id), std::to_string(ports_[site_id]));
  }
  return ports_.at(site_id);
}

}  // namespace muster::gateway
