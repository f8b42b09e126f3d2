#pragma once

#include <functional>
#include <string>

#include "model/file_system.h"
#include "providers/local/folder.h"

namespace muster::local {

/// The keeper stands in for a cloud: it holds a site's namespaces, starts and ends its machines, and outlives
/// the controller. It is the first process of a process namespace around them all, so its end leaves nothing.
///
/// Returns once it takes requests and has started the head. The caller must have no other thread.
void start_keeper(const Folder& folder, const os::Path& packages, const std::vector<FileSystem>& file_systems,
                  const std::string& head_payload);

/// Runs `body` in a child that has the namespaces a keeper needs. Throws what the child threw.
void try_namespaces(const std::function<void()>& body);

}  // namespace muster::local
