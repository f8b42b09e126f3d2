#include "model/site.h"

namespace muster {

void forget(Site& site, FileSystem::Kind kind) {
  const auto is_it = [&](const FileSystem& each) { return each.kind == kind; };
  std::erase_if(site.spec.file_systems, is_it);
  if (site.wish) std::erase_if(site.wish->file_systems, is_it);
}

Money total(const std::vector<Charge>& charges) {
  Money sum;
  for (const auto& charge : charges) sum = sum + charge.hourly;
  return sum;
}

}  // namespace muster
