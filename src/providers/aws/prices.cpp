#include "providers/aws/prices.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cmath>

#include "model/catalog.h"
#include "os/tasks.h"

namespace muster::aws {
namespace {

Money hourly(Money a_gibibyte_a_month, Bytes size) {
  return {a_gibibyte_a_month.micros * (size / mebibyte) / 1024 / hours_a_month};
}

std::optional<Money> on_demand(const Json& product) {
  const auto pointer = Json::json_pointer("/terms/OnDemand");
  for (const auto& term : product.is_object() ? product.value(pointer, Json()) : Json()) {
    for (const auto& dimension : term.value("priceDimensions", Json())) {
      if (const auto price = parse_money(text(dimension, "pricePerUnit/USD")); price > Money{}) return price;
    }
  }
  return std::nullopt;
}

/// The built-in prices are those of the cheapest regions. No other is twice as dear.
Money table_price(const Api& api, Money price) {
  return price * (std::ranges::contains(split("us-east-1 us-east-2 us-west-2", " "), api.region) ? 1 : 2);
}

const Tags plain_linux{{"operatingSystem", "Linux"},
                       {"tenancy", "Shared"},
                       {"preInstalledSw", "NA"},
                       {"capacitystatus", "Used"}};

/// By the name of the type, which is empty for other products.
std::map<std::string, Money> price_list(const Api& api, const Tags& attributes) {
  auto wanted = Json::array({{{"Type", "TERM_MATCH"}, {"Field", "regionCode"}, {"Value", api.region}}});
  for (const auto& [field, value] : attributes)
    wanted.push_back({{"Type", "TERM_MATCH"}, {"Field", field}, {"Value", value}});
  const auto products = all_pages("PriceList", "NextToken", [&](const std::string& token) {
    Json request{{"ServiceCode", "AmazonEC2"}, {"Filters", wanted}};
    if (!token.empty()) request["NextToken"] = token;
    return api.pricing("GetProducts", request);
  });
  std::map<std::string, Money> prices;
  for (const auto& document : texts(products, "")) {
    const auto product = Json::parse(document, nullptr, false);
    const auto price = on_demand(product);
    if (!price) continue;
    // The same type may also be listed as a block of reserved capacity, at no price or a lower one.
    auto& known = prices[text(product, "product/attributes/instanceType")];
    known = std::max(known, *price);
  }
  return prices;
}

}  // namespace

std::map<std::string, Money> all_type_prices(const Api& api) { return price_list(api, plain_linux); }

std::map<std::string, std::map<std::string, Money>> spot_prices(const Api& api, const Strings& types) {
  const auto history = api.ec2_all("DescribeSpotPriceHistory",
                                   {{"StartTime", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                                    {"ProductDescription", one("Linux/UNIX")},
                                    {"InstanceType", types.empty() ? Json() : Json(types)}},
                                   "spotPriceHistorySet");
  std::map<std::string, std::map<std::string, Money>> prices;
  std::map<std::string, std::string> newest;
  for (const auto& entry : history) {
    const auto type = text(entry, "instanceType"), zone = text(entry, "availabilityZone"),
               time = text(entry, "timestamp");
    if (auto& seen = newest[type + zone]; time >= seen)
      std::tie(seen, prices[type][zone]) = std::pair(time, parse_money(text(entry, "spotPrice")));
  }
  return prices;
}

void Prices::rely_on(const Catalog& catalog) {
  for (const auto& type : catalog.types)
    known_[type.name] = catalog.basis == catalog_basis ? table_price(api_, type.hourly) : type.hourly;
  complete_ = true;
  from_table_ |= catalog.basis == catalog_basis;
}

Money snapshot_price(Bytes size) { return hourly({50'000}, size); }
Money file_system_price(Bytes size) { return hourly({300'000}, size); }

Money fsx_price(Bytes size) { return hourly({145'000}, size); }

std::optional<Money> Prices::look_up(const std::string& key, const Tags& attributes) {
  if (const std::scoped_lock lock(mutex_); known_.contains(key)) return known_.at(key);
  if (complete_ && attributes.contains("instanceType")) return std::nullopt;
  std::optional<Money> price;
  try {
    for (const auto& entry : price_list(api_, attributes))
      price = std::max(price.value_or(Money{}), entry.second);
  } catch (const Error&) {
    price.reset();
  }
  const std::scoped_lock lock(mutex_);
  from_table_ |= !price;
  return known_[key] = price;
}

std::optional<Money> Prices::of_type(const std::string& type) {
  auto attributes = plain_linux;
  attributes["instanceType"] = type;
  const auto price = look_up(type, attributes);
  const auto* listed_type = find_type(type);
  return price || listed_type == nullptr ? price : table_price(api_, listed_type->hourly);
}

Money Prices::of_disk(Bytes size) {
  return hourly(look_up("gp3", {{"productFamily", "Storage"}, {"volumeApiName", "gp3"}})
                    .value_or(table_price(api_, {80'000})),
                size);
}

void Prices::fetch(const Strings& types) {
  os::in_parallel(types.size() + 1,
                  [&](std::size_t i) { i == types.size() ? void(of_disk(0)) : void(of_type(types[i])); });
}

std::vector<Charge> charges_for(const Inventory& inventory, Prices& prices) {
  std::map<std::string, int> machines;
  Bytes disks = 0, snapshots = 0, images = 0;
  int addresses = 0;
  std::vector<Charge> charges;
  for (const auto& resource : inventory.all) {
    const auto& facts = resource.facts;
    if (is_leaving(resource.state)) continue;
    if (resource.kind == Kind::instance && (resource.state == "running" || resource.state == "pending"))
      machines[text(facts, "instanceType")] += 1;
    if (resource.kind == Kind::address ||
        (resource.kind == Kind::instance && !text(facts, "ipAddress").empty()))
      addresses += 1;
    if (resource.kind == Kind::volume) disks += number(facts, "size") * gibibyte;
    // Each snapshot after the first holds only what changed.
    if (resource.part() == "snapshot")
      snapshots = std::max(snapshots, number(facts, "volumeSize") * gibibyte);
    if (resource.part() == "image-disk") images += number(facts, "volumeSize") * gibibyte;
    if (resource.kind == Kind::nat) charges.push_back({"a NAT gateway", nat_price});
    if (resource.kind == Kind::fsx) {
      const auto size = number(facts, "StorageCapacity") * gibibyte;
      charges.push_back({format_bytes(size) + " of FSx", fsx_price(size)});
    }
    if (resource.kind == Kind::file_system) {
      const auto size = number(facts, "SizeInBytes/Value");
      charges.push_back(
          {fmt::format("a file system that holds {}", format_bytes(size)), file_system_price(size)});
    }
  }
  for (const auto& [type, count] : machines) {
    const auto price = prices.of_type(type);
    charges.push_back({fmt::format("{} {}{}", count, type, price ? "" : " of unknown price"),
                       price.value_or(Money{}) * count});
  }
  if (addresses > 0)
    charges.push_back({fmt::format("{} public address{}", addresses, addresses == 1 ? "" : "es"),
                       address_price * addresses});
  if (disks > 0) charges.push_back({format_bytes(disks) + " of disks", prices.of_disk(disks)});
  if (snapshots > 0)
    charges.push_back(
        {fmt::format("up to {} of snapshots", format_bytes(snapshots)), snapshot_price(snapshots)});
  if (images > 0)
    charges.push_back({fmt::format("up to {} of images", format_bytes(images)), snapshot_price(images)});
  return charges;
}

}  // namespace muster::aws
