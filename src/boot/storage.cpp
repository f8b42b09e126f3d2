#include "boot/storage.h"

#include <fmt/ranges.h>

#include "base/enum_names.h"
#include "embedded/boot.h"
#include "os/file.h"
#include "ports/sites.h"

namespace muster::boot {
namespace {

using Files = std::map<std::string, std::string>;

/// Two copies of a file, and an arbiter, which keeps no content and settles which copy is right.
constexpr int mirror_bricks = 3;
constexpr int first_port = 24009;

const os::Path published_mounts = os::Path(layout::storage) / "mounts.sh";

std::string server_ports() { return fmt::format("{}-{}", first_port, first_port + mirror_bricks - 1); }

std::string storage_password() {
  const auto file = os::Path(layout::state) / "storage_key";
  if (!std::filesystem::exists(file)) os::replace_file(file, os::random_hex(24), 0600, os::Sync::to_disk);
  return os::read_file(file);
}

/// The servers form a ring. Mirror i has its copies on servers i and i + 1, and its arbiter on the next. So
/// any number of servers will do, and the loss of one takes one brick from each of three mirrors.
Files gluster_files(const FileSystem& system) {
  const auto password = storage_password();
  const bool mirrored = system.servers > 1;
  Files files;
  std::string links, client_mirrors, healer_mirrors;
  Strings tops;
  for (int mirror = 0; mirror < system.servers; ++mirror) {
    Strings bricks;
    for (int place = 0; place < (mirrored ? mirror_bricks : 1); ++place) {
      const int server = (mirror + place) % system.servers + 1;
      const auto port = std::to_string(first_port + place);
      bricks.push_back(fmt::format("brick-{}-{}", mirror, place));
      files[fmt::format("server-{}-{}.vol", server, place)] =
          render(embedded::brick_vol,
                 {{"folder", fmt::format("{}/{}/{}/{}", layout::server_disks, server, system.life, place)},
                  {"sharing", mirrored ? "2" : "1"},
                  {"keeps", place == mirror_bricks - 1 ? "features/arbiter" : "debug/io-stats"},
                  {"port", port},
                  {"password", password}});
      links += render(embedded::link_vol, {{"name", bricks.back()},
                                           {"server", fmt::format("{}-{}", name_of(Role::storage), server)},
                                           {"port", port},
                                           {"password", password}});
    }
    tops.push_back(mirrored ? fmt::format("mirror-{}", mirror) : bricks[0]);
    const auto mirror_for = [&](const char* healer) {
      return render(embedded::mirror_vol, {{"name", tops.back()},
                                           {"pending", fmt::format("{}", fmt::join(bricks, ","))},
                                           {"healer", healer},
                                           {"bricks", fmt::format("{}", fmt::join(bricks, " "))}});
    };
    if (!mirrored) continue;
    client_mirrors += mirror_for("off");
    healer_mirrors += mirror_for("on");
  }
  const auto all = fmt::format("{}", fmt::join(tops, " "));
  files["client.vol"] = render(embedded::client_vol, {{"parts", links + client_mirrors}, {"tops", all}});
  if (mirrored)
    files["healer.vol"] = render(embedded::healer_vol, {{"parts", links + healer_mirrors}, {"tops", all}});
  return files;
}

os::Path mark_of_use(const FileSystem& system, std::int64_t server) {
  return os::Path(layout::storage) / system.life / fmt::format("used-{}", server);
}

/// What mounts.sh waits for. Also marks each disk that has served, so that it is never taken for a new one.
std::string serving_state(const FileSystem& system, const std::vector<Node>& nodes) {
  int ready = 0, used = 0;
  for (const auto& node : nodes) {
    if (node.role != Role::storage || node.state != NodeState::ready) continue;
    ready += 1;
    if (const auto mark = mark_of_use(system, number_of(node.name)); !std::filesystem::exists(mark))
      os::replace_file(mark, "", 0600, os::Sync::to_disk);
  }
  if (ready == system.servers) return "whole\n";
  for (int server = 1; server <= system.servers; ++server)
    used += std::filesystem::exists(mark_of_use(system, server)) ? 1 : 0;
  return used == system.servers && used >= mirror_bricks && ready == used - 1 ? "degraded\n" : "down\n";
}

std::string mounts_script(const ClusterSpec& spec, bool single_account) {
  std::string wanted;
  for (const auto& each : spec.file_systems) {
    Strings options;
    if (!each.options.empty()) options.push_back(each.options);
    if (each.read_only) options.emplace_back("ro");
    wanted += fmt::format("{}\n{}\n{}\n{}\n", name_of(each.kind), each.path,
                          each.kind == FileSystem::Kind::parallel ? each.life : each.address,
                          fmt::join(options, ","));
  }
  return render_script(embedded::mounts_sh, {{"storage", layout::storage},
                                             {"on_cloud", spec.on_cloud() ? "true" : "false"},
                                             {"single_account", single_account ? "true" : "false"},
                                             {"ports", server_ports()},
                                             {"wanted", wanted}});
}

}  // namespace

StoragePublisher::StoragePublisher(const Site& site) : single_account_(site.single_account) {
  std::filesystem::create_directories(layout::storage);
  std::filesystem::permissions(layout::storage, std::filesystem::perms::owner_all);
}

void StoragePublisher::publish(const ClusterSpec& spec, const std::vector<Node>& nodes) {
  const auto put = [&](const std::string& name, const std::string& text) {
    if (files_[name] == text) return;
    os::replace_file(os::Path(layout::storage) / name, text, 0600);
    files_[name] = text;
  };
  if (const auto* system = spec.file_system(FileSystem::Kind::parallel)) {
    if (files_["life"] != system->life + "\n") {
      std::filesystem::create_directory(os::Path(layout::storage) / system->life);
      for (const auto& [name, text] : gluster_files(*system)) put(system->life + "/" + name, text);
      put("life", system->life + "\n");
    }
    put("state", serving_state(*system, nodes));
  }
  if (!spec.head.mounts.empty() || std::filesystem::exists(published_mounts))
    put("mounts.sh", mounts_script(spec, single_account_));
}

Boot::Mounting own_mounting() {
  const auto noted = [](const char* name) { return os::read_tail(os::Path("/run/mounts") / name, mebibyte); };
  const auto wanted = os::read_tail(published_mounts, mebibyte);
  return {noted("done") == wanted, noted("tried") == wanted ? std::string(trim(noted("problem"))) : ""};
}

std::string server_script(const Node& node) {
  return render_script(embedded::server_sh, {{"name", node.name},
                                             {"role", name_of(node.role)},
                                             {"ports", server_ports()},
                                             {"disks", layout::server_disks},
                                             {"library", layout::attributes_library}});
}

}  // namespace muster::boot
