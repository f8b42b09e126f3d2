#pragma once

#include <mutex>

#include "model/catalog.h"
#include "model/site.h"
#include "providers/aws/inventory.h"

namespace muster::aws {

/// What AWS charges in one region. Where its price list cannot be read, us-east-1's prices from a short
/// table.
class Prices {
 public:
  explicit Prices(const Api& api) : api_(api.briefly()) {}

  /// Takes these as the only prices of types, so that none is looked up.
  void rely_on(const Catalog& catalog);

  /// Looks these types up side by side, so that `of_type` need not wait.
  void fetch(const Strings& types);
  /// An hour on demand, which spot never exceeds. Nothing if it is not known.
  std::optional<Money> of_type(const std::string& type);
  /// An hour of a disk.
  Money of_disk(Bytes size);
  /// Whether any answer so far came from the table.
  bool from_table() const { return from_table_; }

 private:
  std::optional<Money> look_up(const std::string& key, const Tags& attributes);

  Api api_;
  std::mutex mutex_;
  std::map<std::string, std::optional<Money>> known_;
  bool from_table_ = false;
  bool complete_ = false;
};

/// An hour on demand, for every type of the region.
std::map<std::string, Money> all_type_prices(const Api& api);

/// An hour at this moment, by type and then zone. Without `types`, for all.
std::map<std::string, std::map<std::string, Money>> spot_prices(const Api& api, const Strings& types);

// For a gibibyte, in us-east-1. Between zones both ends pay.
inline constexpr Money outside_price{90'000};
inline constexpr Money zones_price{20'000};

// An hour of each, in us-east-1.
inline constexpr Money address_price{5000};
inline constexpr Money nat_price{45'000};
Money snapshot_price(Bytes size);
Money file_system_price(Bytes size);
Money fsx_price(Bytes size);

/// What is being billed for these.
std::vector<Charge> charges_for(const Inventory& inventory, Prices& prices);

}  // namespace muster::aws
