#pragma once

#include "api/call.h"

namespace muster::api {

struct OpenFile {
  std::shared_ptr<os::Fd> fd;
  std::int64_t size = 0;
  std::string version;  ///< an ETag
};

/// A plain file for reading, with the caller's rights. Wherever links lead, it is in /home or /shared.
OpenFile open_file(const Call& call, const std::string& path);

/// A folder that the caller can enter, likewise. Returns where it really is.
std::string checked_folder(const Call& call, const std::string& path);

}  // namespace muster::api
