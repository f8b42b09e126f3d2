#pragma once

#include <map>

#include "os/file.h"

namespace muster::cloud {

/// This program with its loader and every library, so that it runs on any Linux of the same architecture.
class Bundle {
 public:
  Bundle();

  /// The same for the same files, on any machine.
  const std::string& version() const { return version_; }
  /// A gzipped tar that holds `muster`, `loader` and the libraries. `scratch` is a folder that it may
  /// replace.
  std::string archive(const os::Path& scratch) const;

 private:
  std::map<std::string, os::Path> files_;
  std::string version_;
};

}  // namespace muster::cloud
