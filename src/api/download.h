#pragma once

#include "api/call.h"

namespace muster::api {

/// A file as an attachment, or the range of it that the request asks for.
Response file_response(const Call& call, const std::string& path);

/// As HTTP writes it.
std::string http_date(std::time_t time);

}  // namespace muster::api
