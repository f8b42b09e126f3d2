#include "gateway/entrances.h"

#include <algorithm>

#include "base/clock.h"
#include "os/crypto.h"

namespace muster::gateway {

namespace fs = std::filesystem;

os::Path own_folder(const os::Path& home, const std::string& name) {
  if (fs::create_directories(home)) fs::permissions(home, fs::perms::owner_all);
  if (fs::create_directories(home / "web" / name)) fs::permissions(home / "web", fs::perms::owner_all);
  return home / "web" / name;
}

os::Path roster_file(const os::Path& home, const std::string& site_id) {
  return own_folder(home, "rosters") / site_id;
}

os::Fd announce(const os::Path& home, const std::string& url) {
  const auto path = own_folder(home, "serving") / digest(url);
  os::write_file(path, url);
  return os::lock(path, false);
}

Strings announced(const os::Path& home) {
  Strings urls;
  for (const auto& entry : fs::directory_iterator(own_folder(home, "serving"))) {
    if (os::lock_holder(entry)) urls.push_back(os::read_file(entry));
  }
  std::ranges::sort(urls, std::greater());
  return urls;
}

std::string one_time_link(const os::Path& home, const std::string& url) {
  const auto code = os::random_hex(24);
  os::write_file(own_folder(home, "links") / os::fingerprint(code), "");
  return url + "/enter?code=" + code;
}

bool redeem(const os::Path& home, const std::string& code) {
  const auto links = own_folder(home, "links");
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(links)) {
    if (entry.last_write_time(gone) < fs::file_time_type::clock::now() - 15min) fs::remove(entry, gone);
  }
  return fs::remove(links / os::fingerprint(code));
}

}  // namespace muster::gateway
