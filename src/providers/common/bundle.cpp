#include "providers/common/bundle.h"

#include <fmt/format.h>
#include <link.h>
#include <sys/auxv.h>

#include "os/process.h"

namespace muster::cloud {

namespace {

using Files = std::map<std::string, os::Path>;

Files loaded_files() {
  Files all{{"muster", os::this_program()}};
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* files) {
        const os::Path path = library->dlpi_name;
        const auto name = library->dlpi_addr == ::getauxval(AT_BASE) ? "loader" : path.filename();
        if (path.is_absolute()) static_cast<Files*>(files)->emplace(name, path);
        return 0;
      },
      &all);
  return all;
}

Files files_in(const os::Path& bundle) {
  Files all;
  for (const auto& entry : std::filesystem::directory_iterator(bundle)) all[entry.path().filename()] = entry;
  all.erase("run");
  return all;
}

}  // namespace

Bundle::Bundle() {
  const auto installed = os::environment(os::bundle_variable);
  files_ = installed ? files_in(*installed) : loaded_files();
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
