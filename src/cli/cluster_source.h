#pragma once

#include "cli/context.h"

namespace muster::cli {

inline constexpr const char* default_file = "muster.yaml";

/// A file that the user named, up to one byte past `limit`. Throws an input Error if it cannot be read.
std::string read_input(const std::string& path, std::size_t limit);

/// The text of the files that hold a certificate and its key.
std::string read_certificate(const Strings& paths);

/// The cluster of -f's file, or of ./muster.yaml unless -c names another. Its provider is --provider's or the
/// file's own, and empty if neither says.
std::optional<ClusterSpec> described_cluster(const Context& context);

/// What `up` should bring about: that, or an existing cluster as it is, or the defaults. Nothing for a
/// cloud's cluster without a file, since its head knows best what that is.
std::optional<ClusterSpec> wanted_spec(const Context& context);

}  // namespace muster::cli
