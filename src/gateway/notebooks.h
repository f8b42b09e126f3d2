#pragma once

#include <map>
#include <mutex>

#include "gateway/gateway.h"
#include "os/http.h"

namespace muster::gateway {

/// Each cluster's notebooks have a port of their own. Their pages come from the cluster, so a browser must
/// not take them for the app's, or for another cluster's.
class NotebookPorts {
 public:
  using Handler = std::function<os::http::Response(os::http::Request&, const std::string& site_id)>;

  /// `front` is the app's. These sites get the ports that they last had, for the pages that are still open.
  NotebookPorts(const Options& options, os::http::Front front, Handler handler, const Strings& site_ids);

  /// Begins to listen, the first time.
  std::uint16_t of(const std::string& site_id);

 private:
  /// False if the port cannot be had.
  bool listen(const std::string& site_id, std::int64_t port);

  const Options& options_;
  os::http::Front front_;
  Handler handler_;
  std::mutex mutex_;
  std::map<std::string, std::uint16_t> ports_;
};

}  // namespace muster::gateway
