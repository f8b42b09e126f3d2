#include "providers/aws/offerings.h"

#include <fmt/format.h>

#include "os/tasks.h"
#include "providers/aws/failure.h"
#include "providers/aws/prices.h"
#include "providers/aws/types.h"

namespace muster::aws {
namespace {

std::vector<MachineType> priced_types(const Api& api) {
  std::map<std::string, std::map<std::string, Money>> spot;
  os::Tasks tasks;
  const auto shapes = tasks.start([&] { return general_types(api); });
  tasks.start([&] { tolerating({Failure::Sort::denied}, [&] { spot = spot_prices(api, {}); }); });
  auto on_demand = all_type_prices(api);
  tasks.finish();
  auto types = shapes.get();
  for (auto& type : types) {
    type.hourly = on_demand[type.name];
    // Any zone may be the one that has room.
    for (const auto& zone : spot[type.name]) type.spot = std::max(type.spot, zone.second);
  }
  std::erase_if(types, [](const MachineType& type) { return type.hourly == Money{}; });
  return types;
}

}  // namespace

Catalog region_catalog(const Api& api, const os::Path& cache) {
  namespace fs = std::filesystem;
  const auto file = cache / fmt::format("aws-{}.csv", digest(api.region + api.endpoint));
  const auto age = [&] {
    return std::chrono::floor<Duration>(fs::file_time_type::clock::now() - fs::last_write_time(file));
  };
  try {
    if (!fs::exists(file) || age() > 24h) {
      if (const auto types = priced_types(api.briefly()); !types.empty()) {
        fs::create_directories(cache);
        os::replace_file(file, write_catalog(types));
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the basis says how old the prices are
  }
  if (!fs::exists(file)) return {catalog(), std::string(catalog_basis)};
  return {parse_catalog(os::read_file(file), file, "aws", "").types,
          fmt::format("AWS in {}, {}", api.region, format_day(wall_time() - age()))};
}

}  // namespace muster::aws
