#include "providers/aws/types.h"

#include <fmt/format.h>

#include <set>

#include "model/catalog.h"
#include "os/process.h"
#include "os/tasks.h"

namespace muster::aws {
namespace {

using Offers = std::map<std::string, Json>;

constexpr std::size_t most_substitutes = 3;

/// "c7gn.4xlarge" is {"c", 7, "gn", "4xlarge"}.
struct Name {
  explicit Name(const std::string& type) {
    const auto digits = std::min(type.find_first_of("0123456789."), type.size());
    const auto rest = std::min(type.find_first_not_of("0123456789", digits), type.size());
    const auto dot = std::min(type.find('.'), type.size());
    series = type.substr(0, digits);
    generation = parse_integer(type.substr(digits, rest - digits)).value_or(0);
    options = type.substr(rest, dot - rest);
    size = type.substr(std::min(dot + 1, type.size()));
  }
  /// The options without the maker of the processor.
  std::string extras() const { return options.substr(options.find_first_of("aig") == 0 ? 1 : 0); }
  std::string relatives() const { return fmt::format("{}*.{}", series, size); }

  std::string series, options, size;
  std::int64_t generation;
};

Offers describe(const Api& api, const std::set<std::string>& patterns) {
  Offers offers;
  for (const auto& batch : batches({patterns.begin(), patterns.end()}, 200)) {
    for (auto& facts : api.ec2_all("DescribeInstanceTypes", {{"Filter", filters({{"instance-type", batch}})}},
                                   "instanceTypeSet")) {
      const auto name = text(facts, "instanceType");
      offers[name] = std::move(facts);
    }
  }
  return offers;
}

/// Only what follows from the type.
Group shape_from(const Json& facts) {
  const auto has = [&](const char* path, const char* word) {
    return std::ranges::contains(texts(facts, path), word);
  };
  const auto memory = number(facts, "memoryInfo/sizeInMiB") * mebibyte;
  const bool nvidia = text(facts, "gpuInfo/gpus/0/manufacturer") == "NVIDIA";
  const bool nvme = text(facts, "instanceStorageInfo/nvmeSupport") != "unsupported";
  return {
      .cpus = static_cast<int>(number(facts, "vCpuInfo/defaultVCpus")),
      .memory = memory,
      .arch = has("processorInfo/supportedArchitectures", "arm64")    ? "aarch64"
              : has("processorInfo/supportedArchitectures", "x86_64") ? "x86_64"
                                                                      : "",
      .hardware = {.reserved = reserved_memory(memory),
                   .threads = static_cast<int>(
                       std::max<std::int64_t>(number(facts, "vCpuInfo/defaultThreadsPerCore"), 1)),
                   .gpus = nvidia ? static_cast<int>(number(facts, "gpuInfo/gpus/0/count")) : 0,
                   .gpu = nvidia ? text(facts, "gpuInfo/gpus/0/name") : "",
                   .scratch = nvme ? number(facts, "instanceStorageInfo/totalSizeInGB") * 1'000'000'000 : 0,
                   .clustered = has("placementGroupInfo/supportedStrategies", "cluster"),
                   .fabric = text(facts, "networkInfo/efaSupported") == "true",
                   .bare_metal = text(facts, "bareMetal") == "true"}};
}

/// The same shape in the same series, at most a generation away, which also keeps the price near.
Strings substitutes_for(const std::string& type, const Offers& offers) {
  const Name own(type);
  const auto shape = shape_from(offers.at(type));
  Strings found;
  for (const auto& [other, facts] : offers) {
    const Name name(other);
    if (other != type && name.series == own.series && name.extras() == own.extras() &&
        std::abs(name.generation - own.generation) <= 1 && shape_from(facts) == shape) {
      found.push_back(other);
    }
  }
  // A program that was built for one processor is likeliest to run on a later one from the same maker.
  std::ranges::stable_sort(found, {}, [&](const std::string& other) {
    return std::pair(Name(other).options != own.options, -Name(other).generation);
  });
  found.resize(std::min(found.size(), most_substitutes));
  return found;
}

Error not_offered(const Api& api, const Group& group) {
  if (group.type.empty()) {
    return input_error(fmt::format("muster knows no type in {} with {} for group {}", api.region,
                                   shape_of(group), group.name),
                       "Name one with 'type:' in place of cpus and memory.");
  }
  const Name name(group.type);
  Strings near;
  for (const auto& offer :
       describe(api, {group.type.substr(0, group.type.find('.')) + ".*", name.relatives()}))
    near.push_back(offer.first);
  return input_error(fmt::format("AWS has no type {} in {}", in_quotes(group.type), api.region),
                     std::string(trim(suggest(group.type, near) + " Another region may have it.")));
}

}  // namespace

void resolve_types(const Api& api, ClusterSpec& spec) {
  const auto own_arch = os::own_architecture();
  std::vector<std::pair<Group*, Strings>> choices;
  std::map<std::string, Strings> builders;
  std::set<std::string> patterns;
  const auto consider = [&](const Strings& types) {
    for (const auto& type : types) patterns.insert({type, Name(type).relatives()});
    return types;
  };
  const auto choose_for = [&](Group& group) {
    choices.emplace_back(&group, consider(group.type.empty() ? types_that_hold(group.cpus, group.memory,
                                                                               own_arch, &group == &spec.head)
                                                             : Strings{group.type}));
  };
  choose_for(spec.head);
  std::ranges::for_each(spec.groups, choose_for);
  if (spec.file_system(FileSystem::Kind::parallel) != nullptr) choose_for(spec.server);
  for (const char* arch : {"x86_64", "aarch64"})
    builders[arch] = consider(types_that_hold(2, 4 * gibibyte, arch, false));

  const auto offers = describe(api, patterns);
  const auto first_offered = [&](const Strings& types) {
    const auto found = std::ranges::find_if(types, [&](const auto& type) { return offers.contains(type); });
    return found == types.end() ? "" : *found;
  };
  for (const auto& [group, types] : choices) {
    const auto type = first_offered(types);
    if (type.empty() && spec.automatic && group != &spec.head && group != &spec.server) {
      group->type.clear();
      continue;
    }
    if (type.empty()) throw not_offered(api, *group);
    const auto shape = shape_from(offers.at(type));
    if (shape.arch.empty()) throw input_error(fmt::format("{} does not run Linux", type));
    std::tie(group->type, group->arch, group->cpus, group->memory, group->hardware) =
        std::tie(type, shape.arch, shape.cpus, shape.memory, shape.hardware);
    if (group->substitute) group->hardware.substitutes = substitutes_for(type, offers);
    group->hardware.builder = first_offered(builders[shape.arch]);
    if (group->hardware.builder.empty()) group->hardware.builder = type;
  }
  std::erase_if(spec.groups, [](const Group& group) { return group.type.empty(); });
  if (spec.automatic && spec.groups.empty())
    throw input_error(fmt::format("{} has none of the types that muster knows a price for", api.region),
                      "Name one under 'groups:'.");
  if (spec.head.arch != own_arch) {
    throw input_error(fmt::format("the head runs this very program, so it must be {}, and {} is {}", own_arch,
                                  spec.head.type, spec.head.arch),
                      "Choose another type for the head. Groups may be of either architecture.");
  }
  if (spec.head.memory < 2 * gibibyte)
    throw input_error(fmt::format("{} is too small for a head, which needs 2G of memory", spec.head.type));
}

std::vector<MachineType> general_types(const Api& api) {
  std::vector<MachineType> types;
  for (const auto& [name, facts] : describe(api, {"c*", "m*", "r*", "g*", "p3*", "t*.small"})) {
    const auto shape = shape_from(facts);
    if (!shape.arch.empty())
      types.push_back(
          {name, shape.cpus, shape.memory, shape.arch, {}, shape.hardware.gpus, shape.hardware.gpu});
  }
  return types;
}

Strings types_in(const ClusterSpec& spec) {
  std::set<std::string> all;
  for (const auto& group : spec.all_groups()) std::ranges::move(group.types(), std::inserter(all, all.end()));
  return {all.begin(), all.end()};
}

}  // namespace muster::aws
