#include "model/cluster.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace muster {

Money Rates::at_most() const {
  Money dearest;
  for (const auto& entry : types) dearest = std::max(dearest, entry.second);
  return dearest + extras;
}

std::optional<Money> Rates::of(const std::string& type, std::optional<Money> spot_price) const {
  return types.contains(type) ? std::optional(spot_price.value_or(types.at(type)) + extras) : std::nullopt;
}

std::string Group::node_name(int number) const { return fmt::format("{}-{}", name, number); }

Strings Group::types() const {
  auto all = hardware.substitutes;
  all.insert(all.begin(), type);
  return all;
}

std::string Group::recipe() const {
  return fmt::format(
      "{}:{}", name,
      digest(fmt::format("{} {} {} {} {} {} {} {} {} {} {}\n{}", scheduler, mounts, cpus, memory, type, spot,
                         or_on_demand, hardware.reserved, fmt::join(hardware.substitutes, ","),
                         fmt::join(features, ","), image_key(), startup)));
}

std::string Group::image_key() const {
  return digest(fmt::format("{} {} {} {} {} {} {}\n{}", arch, image, disk, hardware.gpus > 0, hardware.fabric,
                            fmt::join(needs, ","), fmt::join(packages, ","), setup));
}

Group Group::builder() const {
  return {.name = std::string(builder_prefix) + name,
          .type = hardware.builder,
          .arch = arch,
          .max = 1,
          .disk = disk,
          .image = image,
          .packages = packages,
          .needs = needs,
          .setup = setup,
          .hardware = {.gpus = hardware.gpus, .fabric = hardware.fabric},
          .rates = {.types = {{hardware.builder, hardware.builder_hourly}}, .extras = rates.extras}};
}

const Group* ClusterSpec::group(std::string_view group_name) const {
  const auto found = std::ranges::find(groups, group_name, &Group::name);
  return found == groups.end() ? nullptr : &*found;
}

Strings ClusterSpec::schedulers() const {
  std::set<std::string> all;
  for (const auto& each : groups) {
    if (each.scheduler != no_scheduler) all.insert(each.scheduler);
  }
  return {all.begin(), all.end()};
}

const FileSystem* ClusterSpec::file_system(FileSystem::Kind kind) const {
  const auto found = std::ranges::find(file_systems, kind, &FileSystem::kind);
  return found == file_systems.end() ? nullptr : &*found;
}

Group ClusterSpec::login_group() const {
  auto logins = on_cloud() ? head : Group{.mounts = head.mounts};
  logins.name = login_group_name;
  logins.scheduler = fmt::format("{}", fmt::join(schedulers(), " "));
  logins.min = logins.max = login;
  return logins;
}

std::vector<Group> ClusterSpec::standing_groups() const {
  std::vector all{login_group()};
  const auto* files = file_system(FileSystem::Kind::parallel);
  if (files == nullptr) return all;
  for (const auto& [role, count] : {std::pair{"storage", files->servers}, {"standby", files->standby}}) {
    auto& servers = all.emplace_back(server);
    servers.name = role;
    servers.scheduler = no_scheduler;
    servers.min = servers.max = count;
  }
  return all;
}

std::vector<Group> ClusterSpec::all_groups() const {
  auto all = groups;
  all.append_range(standing_groups());
  all.append_range(builders());
  return all;
}

std::vector<Group> ClusterSpec::builders() const {
  std::vector<Group> all;
  std::set<std::string> keys;
  for (const auto& each : groups) {
    if (each.max > 0 && !each.hardware.builder.empty() && keys.insert(each.image_key()).second)
      all.push_back(each.builder());
  }
  return all;
}

ClusterSpec default_spec(std::string name, std::string provider) {
  ClusterSpec spec{.name = std::move(name), .provider = std::move(provider)};
  spec.automatic = true;
  spec.groups[0].max = 16;
  if (spec.on_cloud()) {
    spec.login = 0;
    spec.budget.total = Money{100'000'000};
    spec.pause_after = 24h;
    spec.boot_timeout = 15min;  // a node without an image installs its packages first
  }
  return spec;
}

Duration billed_time(Duration age, Billing billing) {
  if (billing == Billing::second) return std::max<Duration>(age, 1min);
  return std::max(std::chrono::ceil<std::chrono::hours>(age), 1h);
}

std::string group_of(std::string_view node_name) {
  return std::string(node_name.substr(0, node_name.rfind('-')));
}

std::int64_t number_of(std::string_view node_name) {
  return parse_integer(node_name.substr(node_name.rfind('-') + 1)).value_or(0);
}

std::string shape_of(const Group& group) {
  auto size = fmt::format("{}, {}", counted(group.cpus, "CPU"), format_bytes(group.memory));
  if (group.hardware.reserved > 0)
    size += fmt::format(" of which {} for jobs", format_bytes(group.usable_memory()));
  if (group.hardware.gpus > 0) size += ", " + counted(group.hardware.gpus, group.hardware.gpu + " GPU");
  return group.type.empty() ? size : fmt::format("{}{} ({})", group.spot ? "spot " : "", group.type, size);
}

}  // namespace muster
