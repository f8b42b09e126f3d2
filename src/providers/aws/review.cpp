#include "providers/aws/review.h"

#include <fmt/format.h>

#include "base/addresses.h"
#include "model/catalog.h"
#include "os/tasks.h"
#include "providers/aws/data.h"
#include "providers/aws/dns.h"
#include "providers/aws/prices.h"
#include "providers/aws/survey.h"
#include "providers/aws/types.h"

namespace muster::aws {
namespace {

using Level = Finding::Level;

/// Nothing that holds state is ever replaced or shrunk to match a file.
void respect_what_exists(const Inventory& have, const Layout& layout, Quote& quote) {
  auto& spec = quote.spec;
  const auto* head = have.find("head");
  const auto* data = have.find("data");
  const auto* vpc = have.find("vpc");
  const auto* inside = have.find("inside");
  const auto refuse = [&](bool differs, const char* what) {
    if (differs)
      throw input_error(fmt::format("{} of cluster {} cannot be changed while it exists", what, spec.name),
                        "Run `muster down` first, which keeps the data, or change the file back.");
  };
  refuse(head != nullptr && (text(head->facts, "architecture") == "arm64") != (spec.head.arch == "aarch64"),
         "the architecture of the head");
  refuse(head != nullptr && head->tag(tag::system) != spec.os, "the operating system");
  refuse(
      vpc != nullptr && (spec.network.is_borrowed() || text(vpc->facts, "cidrBlock") != spec.network.range),
      "the network");
  refuse(vpc == nullptr && inside != nullptr && text(inside->facts, "vpcId") != layout.vpc, "the network");
  quote.findings.append_range(keep_file_systems(file_systems_in(have), spec));
  const bool in_file_system = have.find("files") != nullptr;
  if (in_file_system != spec.storage.managed &&
      (in_file_system || (data != nullptr && !data->tag(tag::formatted).empty()))) {
    throw input_error(
        fmt::format("the files of cluster {} are on {}, and muster does not move them", spec.name,
                    in_file_system ? "a managed file system" : "a disk"),
        fmt::format("Write 'storage: {{data: {{kind: {}}}}}', or give the new cluster another name.",
                    in_file_system ? "managed" : "disk"));
  }
  if (const auto size = data != nullptr ? number(data->facts, "size") * gibibyte : 0;
      size > spec.storage.size) {
    quote.findings.push_back(
        {"storage", Level::warning,
         fmt::format("the data volume stays at {}, since a volume cannot shrink", format_bytes(size)), ""});
    spec.storage.size = size;
  }
}

void check_peer(const Api& api, const Network& network, const Inventory& have) {
  auto taken = ranges_of(api, network.peer);
  for (const auto& table : api.ec2_all(
           "DescribeRouteTables", {{"Filter", filters({{"vpc-id", {network.peer}}})}}, "routeTableSet")) {
    const auto* own = have.find("peering-" + network.peer);
    for (const auto& route : items(table, "routeSet")) {
      const auto range = text(route, "destinationCidrBlock");
      if (range == network.range && (own == nullptr || text(route, "vpcPeeringConnectionId") != own->id))
        taken.push_back(range);
    }
  }
  for (const auto& range : taken) {
    if (overlap(range, network.range)) {
      throw input_error(fmt::format("{} already uses {}, which overlaps the cluster's {}", network.peer,
                                    range, network.range),
                        "Choose another with 'network: {range: ...}'.");
    }
  }
}

void set_rates(Prices& prices, const Layout& layout, bool has_address, Group& group,
               std::vector<Finding>& findings) {
  auto& rates = group.rates;
  auto own = prices.of_type(group.type);
  if (!own && rates.types.contains(group.type)) own = rates.types.at(group.type);
  if (!own) {
    own = dear_guess(group.cpus, group.memory, group.hardware.gpus);
    findings.push_back(
        {"price", Level::warning,
         fmt::format("the price of {} is not known, so the budget counts it as {} an hour, which is too much",
                     group.type, format_money(*own)),
         "Allow pricing:GetProducts."});
  }
  if (rates.usual == Money{}) rates.usual = *own;
  rates.types = {{group.type, *own}};
  for (const auto& type : group.hardware.substitutes)
    rates.types[type] = prices.of_type(type).value_or(Money{own->micros * 3 / 2});
  rates.extras = prices.of_disk(std::max(group.disk, layout.image_of(group).size)) +
                 address_price * (has_address ? 1 : 0);
  group.hardware.builder_hourly = prices.of_type(group.hardware.builder).value_or(*own);
}

void price(Prices& prices, const Layout& layout, Quote& quote) {
  auto& spec = quote.spec;
  for (auto& group : spec.groups) set_rates(prices, layout, layout.public_nodes, group, quote.findings);
  set_rates(prices, layout, layout.public_head, spec.head, quote.findings);
  const auto head = spec.head.rates.types.at(spec.head.type) + spec.head.rates.extras;
  const auto head_disk = prices.of_disk(std::max(spec.head.disk, layout.image_of(spec.head).size));
  const auto gateway = spec.network.dedicated_nat ? nat_price + address_price : Money{};
  spec.overheads = {.running = head - head_disk + gateway,
                    .stored = head_disk + prices.of_disk(spec.storage.size),
                    .lingering = gateway};
  const auto* parallel = spec.file_system(FileSystem::Kind::parallel);
  if (parallel != nullptr) set_rates(prices, layout, layout.public_nodes, spec.server, quote.findings);

  const auto machines = [&](const Group& group, int count, const std::string& what) {
    return Charge{fmt::format("{} ({} {})", what, count, group.type), group.rates.at_most() * count};
  };
  auto& standing = quote.standing;
  standing.push_back({fmt::format("the head (1 {})", spec.head.type), head});
  standing.push_back({format_bytes(spec.storage.size) + " for data", prices.of_disk(spec.storage.size)});
  for (auto& files : spec.file_systems) {
    if (!files.is_own()) continue;
    files.hourly = &files == parallel ? prices.of_disk(files.disk() * files.servers) : fsx_price(files.size);
    standing.push_back({fmt::format("{} for {}", holdings_of(files), files.path), files.hourly});
    spec.overheads.stored += files.hourly;
  }
  for (const auto& group : spec.standing_groups()) {
    if (group.min > 0) standing.push_back(machines(group, group.min, group.name + " nodes"));
  }
  if (spec.network.dedicated_nat) standing.push_back({"a NAT gateway", gateway});
  for (const auto& group : spec.groups) {
    if (group.min > 0) standing.push_back(machines(group, group.min, "the min of " + group.name));
    if (group.max > group.min && !spec.automatic)
      quote.peak.push_back(machines(group, group.max - group.min, "group " + group.name));
  }
  for (const auto& builder : spec.automatic ? std::vector<Group>{} : spec.builders()) {
    quote.peak.push_back(machines(builder, 1, "baking an image"));
    quote.peak.push_back({"its image", snapshot_price(builder.disk)});
  }
  if (spec.storage.snapshots > 0)
    quote.peak.push_back({"snapshots of a full data volume", snapshot_price(spec.storage.size)});
  quote.leaving = outside_price;
  quote.basis = fmt::format(
      "{}; spot costs less. Not counted: data that leaves AWS or a zone{}",
      prices.from_table()
          ? fmt::format("Some prices could not be looked up, and are those of {}, doubled in dearer regions",
                        catalog_basis)
          : "On-demand prices in " + spec.region,
      spec.storage.managed ? ", and the file system, at about $0.30 a month for each G that it "
                             "holds and $0.03 to $0.06 for each G read or written."
                           : ".");
}

}  // namespace

Quote review_cluster(const Api& api, const Caller& caller, const ClusterSpec& wish,
                     const std::optional<Site>& existing, const Catalog& prices_known) {
  Quote quote{.spec = wish};
  auto& spec = quote.spec;
  spec.region = api.region;
  const auto asked = spec;
  Layout layout;
  Prices prices(api);
  if (!prices_known.types.empty()) prices.rely_on(prices_known);
  Inventory have;
  os::Tasks tasks;
  const auto permissions = tasks.start([&] { return check_permissions(api, caller, asked); });
  const auto listed_all =
      tasks.start([&] { have = existing ? take_inventory(api, existing->id) : Inventory{}; });
  const auto inventory = [&]() -> const Inventory& { return listed_all.get(), have; };
  if (!wish.dns.empty()) tasks.start([&] { zone_for_name(api, wish.dns, existing ? existing->id : ""); });
  if (!wish.network.peer.empty())
    tasks.start([&, listed_all] { listed_all.get(), check_peer(api, wish.network, have); });
  resolve_types(api, spec);
  tasks.start([&] { prices.fetch(types_in(spec)); });
  const auto quotas = tasks.start([&, listed_all] {
    listed_all.get();
    // Of the types that jobs might ask for, only the first is sure to be needed.
    auto needed = spec;
    if (spec.automatic) needed.groups.resize(1);
    return check_quotas(api, needed, !spec.network.is_borrowed() && have.find("vpc") == nullptr);
  });
  survey(api, spec, inventory, layout);
  tasks.finish();

  if (spec.automatic) std::erase_if(spec.groups, [&](const Group& group) { return !layout.serves(group); });
  if (spec.groups.empty())
    throw input_error("no zone that the cluster can use offers a type that muster knows",
                      "Name one under 'groups:'.");
  quote.findings = quotas.get();
  quote.findings.insert(quote.findings.begin(), permissions.get());
  respect_what_exists(have, layout, quote);
  if (!layout.public_head && spec.allow.empty()) {
    throw input_error(
        "your network has no public subnet, so the head can be reached only from inside it or over your VPN",
        "Name those addresses under 'allow:'.");
  }
  for (const auto& group : spec.groups) {
    const auto begins = [&](std::string_view series) { return group.type.starts_with(series); };
    if (group.image.empty() && std::ranges::any_of(split("p4 p5 p6 g7", " "), begins)) {
      quote.findings.push_back(
          {"GPUs", Level::error,
           fmt::format(
               "CUDA will not run on {} with Debian's driver, which lacks the fabric manager or is too old",
               group.type),
           fmt::format(
               "Give group {} an 'image:' that has NVIDIA's own driver, or choose a g4dn, g5, g6 or g6e.",
               group.name)});
    }
  }

  const auto is_debians = [](const Group& group) { return group.image.empty(); };
  for (const auto& files : spec.file_systems) {
    if (files.kind != FileSystem::Kind::parallel && files.kind != FileSystem::Kind::nfs &&
        (is_debians(spec.head) || std::ranges::any_of(spec.groups, is_debians))) {
      quote.findings.push_back(
          {"storage", Level::error,
           fmt::format("Debian's image has no client for {}, so no machine could mount it", files.path),
           "Name an 'image:' that has one, or write 'kind: parallel'."});
    }
  }

  price(prices, layout, quote);
  return quote;
}

}  // namespace muster::aws
