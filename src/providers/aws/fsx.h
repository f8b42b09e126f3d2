#pragma once

#include "providers/aws/work.h"

/// FSx for Lustre.
namespace muster::aws {

/// Makes or grows it, and returns its address as mount(8) takes it.
std::string make_fsx(const Work& work, const FileSystem& files, const std::string& subnet,
                     const std::string& group);

}  // namespace muster::aws
