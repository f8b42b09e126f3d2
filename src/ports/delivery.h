#pragma once

#include <stop_token>

#include "model/cluster.h"
#include "model/staging.h"

namespace muster {

/// Whose a transfer is, and what it may reach.
struct Errand {
  std::string user{};
  std::string folder{};  ///< that its paths are relative to
  std::string job{};
  Strings allowed{};  ///< as ClusterSpec::staging_allow
};

/// What leaves the cluster, or enters it. Any thread may call it. Each call throws an Error with the cause.
class Delivery {
 public:
  virtual ~Delivery() = default;

  /// Runs as the user, with their credentials. Safe to repeat. It never removes a source, and a file on the
  /// cluster is replaced only by a whole one.
  virtual void copy(const Transfer& transfer, const Errand& errand, const std::stop_token& stop) = 0;

  virtual void mail(const Notify& how, const Strings& to, const std::string& subject,
                    const std::string& text) = 0;
  virtual void post(const std::string& url, const std::string& json) = 0;
};

}  // namespace muster
