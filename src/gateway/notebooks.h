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

  /// `front` is the app's.
  NotebookPorts(const Options& options, os::http::Front front, Handler handler);

  /// Begins to listen, the first time.
  std::uint16_t of(const std::string& site_id);

 private:
  const Options& options_;
  os::http::Front front_;
  Handler handler_;
  std::mutex mutex_;
  std::map<std::string, std::uint16_t> ports_;
};

}  // namespace muster::gateway
