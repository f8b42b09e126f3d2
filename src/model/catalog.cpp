#include "model/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace muster {
namespace {

/// Within a family, memory and price go in step with the number of CPUs.
struct Family {
  std::string_view name;
  std::string_view arch;
  int gibibytes_a_cpu;
  Money two_cpus;
  int most_cpus = 64;
};

constexpr std::array families{
    Family{"c6a", "x86_64", 2, {76'500}, 192},  Family{"m6a", "x86_64", 4, {86'400}, 192},
    Family{"r6a", "x86_64", 8, {113'400}, 192}, Family{"c6i", "x86_64", 2, {85'000}},
    Family{"m6i", "x86_64", 4, {96'000}},       Family{"r6i", "x86_64", 8, {126'000}},
    Family{"c7i", "x86_64", 2, {89'250}},       Family{"m7i", "x86_64", 4, {100'800}},
    Family{"r7i", "x86_64", 8, {132'300}},      Family{"c7a", "x86_64", 2, {102'640}},
    Family{"m7a", "x86_64", 4, {115'920}},      Family{"c6g", "aarch64", 2, {68'000}},
    Family{"m6g", "aarch64", 4, {77'000}},      Family{"r6g", "aarch64", 8, {100'800}},
    Family{"c7g", "aarch64", 2, {72'500}},      Family{"m7g", "aarch64", 4, {81'600}},
    Family{"r7g", "aarch64", 8, {107'100}},
};

std::string size_name(int cpus) {
  return cpus == 2 ? "large" : cpus == 4 ? "xlarge" : fmt::format("{}xlarge", cpus / 4);
}

}  // namespace

const std::vector<MachineType>& catalog() {
  static const auto types = [] {
    std::vector<MachineType> all;
    for (const auto& family : families) {
      for (const int cpus : {2, 4, 8, 16, 32, 48, 64, 96, 128, 192}) {
        if (cpus > family.most_cpus) break;
        all.push_back({fmt::format("{}.{}", family.name, size_name(cpus)), cpus,
                       gibibyte * cpus * family.gibibytes_a_cpu, std::string(family.arch),
                       family.two_cpus * (cpus / 2)});
      }
    }
    const auto with_gpus = [&](const char* family, int cpus, std::int64_t micros, int gpus, const char* gpu) {
      all.push_back({fmt::format("{}.{}", family, size_name(cpus)),
                     cpus,
                     4 * gibibyte * cpus,
                     "x86_64",
                     {micros},
                     gpus,
                     gpu});
    };
    with_gpus("g4dn", 4, 526'000, 1, "T4");
    with_gpus("g4dn", 8, 752'000, 1, "T4");
    with_gpus("g4dn", 16, 1'204'000, 1, "T4");
    with_gpus("g4dn", 48, 3'912'000, 4, "T4");
    with_gpus("g5", 4, 1'006'000, 1, "A10G");
    with_gpus("g5", 8, 1'212'000, 1, "A10G");
    with_gpus("g6", 4, 804'800, 1, "L4");
    with_gpus("g6", 32, 2'014'400, 1, "L4");
    with_gpus("g6", 64, 3'396'800, 1, "L4");
    with_gpus("g6", 96, 6'675'200, 4, "L4");
    with_gpus("g6", 192, 13'350'400, 8, "L4");
    // Burstable, for heads.
    all.push_back({"t3.small", 2, 2 * gibibyte, "x86_64", {20'800}});
    all.push_back({"t4g.small", 2, 2 * gibibyte, "aarch64", {16'800}});
    return all;
  }();
  return types;
}

Strings types_that_hold(int cpus, Bytes memory, const std::string& arch, bool may_burst) {
  auto fitting = catalog();
  std::erase_if(fitting, [&](const MachineType& type) {
    return type.arch != arch || type.cpus < cpus || type.memory < memory || type.gpus > 0 ||
           (type.name.starts_with('t') && !may_burst);
  });
  std::ranges::stable_sort(fitting, {}, &MachineType::hourly);
  Strings names;
  for (const auto& type : fitting) names.push_back(type.name);
  names.resize(std::min<std::size_t>(names.size(), 4));
  return names;
}

bool suits_any_job(const MachineType& type) {
  const std::string_view name = type.name;
  const auto begins = [&](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
  };
  // Only AWS writes a series, a digit, and a size after a dot.
  if (!name.contains('.') || name.find_first_of("0123456789-") > name.find('.'))
    return !begins({"standard_b", "e2-micro", "e2-small", "e2-medium", "f1-", "g1-", "bm."});
  if (name.contains("metal") || name.contains("-flex")) return false;
  if (type.gpus > 0) return begins({"g4dn", "g5.", "g6.", "g6e", "gr6.", "p3"});
  return begins({"c", "m", "r"}) && name[1] >= '5' && name[1] <= '9';
}

// The hypervisor and the kernel take up to 7% of what is advertised, and the system needs some more.
Bytes reserved_memory(Bytes memory) { return (memory * 3 / 40 / mebibyte + 256) * mebibyte; }

Money dear_guess(int cpus, Bytes memory, int gpus) {
  return Money{100'000} * cpus + Money{15'000} * (memory / gibibyte) + Money{15'000'000} * gpus;
}

const MachineType* find_type(std::string_view name) {
  const auto found = std::ranges::find(catalog(), name, &MachineType::name);
  return found == catalog().end() ? nullptr : &*found;
}

}  // namespace muster
