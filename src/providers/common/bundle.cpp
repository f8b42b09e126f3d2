#include "providers/common/bundle.h"

#include <fmt/format.h>
#include <link.h>
#include <sys/auxv.h>

#include "os/process.h"

namespace muster::cloud {

Bundle::Bundle() : files_{{"muster", os::this_program()}} {
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* files) {
        const os::Path path = library->dlpi_name;
        const auto name = library->dlpi_addr == ::getauxval(AT_BASE) ? "loader" : path.filename();
        if (path.is_absolute()) static_cast<decltype(files_)*>(files)->emplace(name, path);
        return 0;
      },
      &files_);
  std::string digests;
  for (const auto& [name, path] : files_) digests += name + digest(os::read_file(path));
  version_ = digest(digests);
}

std::string Bundle::archive(const os::Path& scratch) const {
  std::filesystem::remove_all(scratch);
  std::filesystem::create_directory(scratch);
  for (const auto& [name, path] : files_) std::filesystem::create_symlink(path, scratch / name);
  auto bytes = os::output_of({.argv = {"tar", "--create", "--dereference", "--use-compress-program=gzip -1",
                                       "--mode=755", "--file=-", "--directory", scratch, "."}});
  std::filesystem::remove_all(scratch);
  return bytes;
}

}  // namespace muster::cloud
