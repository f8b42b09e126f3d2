#include "providers/aws/meter.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/addresses.h"
#include "embedded/aws.h"
#include "os/process.h"
#include "ports/sites.h"
#include "providers/aws/prices.h"
#include "providers/aws/wire.h"

namespace muster::aws {
namespace {

Bytes used_of(const char* path) {
  const auto space = std::filesystem::space(path);
  return static_cast<Bytes>(space.capacity - space.free);
}

}  // namespace

void TransferMeter::install() {
  tried_.emplace();
  Strings free{"10.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"},
      far{"0.0.0.0/32"};
  const auto add_free = [&](const std::string& range) {
    if (std::ranges::none_of(free, [&](const auto& known) { return overlap(known, range); }))
      free.push_back(checked_range(range));
  };
  for (const auto range : split(layout_.range, " ")) add_free(std::string(range));
  try {
    const auto buckets = api_.ec2_all(
        "DescribePrefixLists",
        {{"Filter", filters({{"prefix-list-name", {fmt::format("com.amazonaws.{}.s3", api_.region)}}})}},
        "prefixListSet");
    std::ranges::for_each(texts(buckets, "0/cidrSet"), add_free);
    const auto subnets =
        api_.ec2_all("DescribeSubnets", {{"Filter", filters({{"vpc-id", {layout_.vpc}}})}}, "subnetSet");
    std::string own_zone;
    for (const auto& subnet : subnets) {
      if (!text(subnet, "cidrBlock").empty() && overlap(text(subnet, "cidrBlock"), layout_.head_address))
        own_zone = text(subnet, "availabilityZone");
    }
    for (const auto& subnet : subnets) {
      if (!text(subnet, "cidrBlock").empty() && text(subnet, "availabilityZone") != own_zone)
        far.push_back(checked_range(text(subnet, "cidrBlock")));
    }
    exact_ = true;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): until a later try, buckets count as the outside
  }
  os::output_of(
      {.argv = {"nft", "--file", "-"}},
      render(embedded::meter_nft, {{"free", listed(free, SIZE_MAX)}, {"far", listed(far, SIZE_MAX)}}));
}

Money TransferMeter::read() {
  if (!tried_ || (!exact_ && tried_->elapsed() > 5min)) install();
  Money total;
  const auto listing = Json::parse(
      os::output_of({.argv = {"nft", "--json", "list", "counters", "table", "ip", "muster_meter"}}));
  for (const auto& entry : items(listing, "nftables")) {
    const auto price = text(entry, "counter/name") == "outside" ? outside_price : zones_price;
    total += Money{price.micros * (number(entry, "counter/bytes") / 1024) / (gibibyte / 1024)};
  }
  return total;
}

Money growing_storage(const ClusterSpec& spec, const std::vector<Copy>& copies) {
  Money hourly = spec.storage.managed ? file_system_price(used_of("/home")) : Money{};
  // Each snapshot after the first holds only what changed.
  if (std::ranges::contains(copies, "", &Copy::key)) hourly += snapshot_price(used_of(layout::state));
  for (const auto& builder : spec.builders()) {
    if (std::ranges::contains(copies, builder.image_key(), &Copy::key))
      hourly += snapshot_price(builder.disk);
  }
  return hourly;
}

}  // namespace muster::aws
