#pragma once

#include "ports/boot.h"
#include "ports/delivery.h"

namespace muster::fakes {

struct NameOnlyBoot : Boot {
  std::string payload() const override { return {}; }
  std::string node_script(const Node& node, const Group& /*group*/,
                          const std::string& /*join*/) const override {
    return node.name;
  }
  void publish(const std::vector<Node>& /*nodes*/) override {}
  void keep_log(const std::string& /*machine*/, std::string_view /*text*/) override {}
  std::string log(const std::string& /*machine*/) const override { return {}; }
  std::vector<Disk> disks() const override { return {{"a disk", 100, 5}}; }
};

struct NoDelivery : Delivery {
  void copy(const Transfer& /*transfer*/, const Errand& /*errand*/,
            const std::stop_token& /*stop*/) override {}
  void mail(const Notify& /*how*/, const Strings& /*to*/, const std::string& /*subject*/,
            const std::string& /*text*/) override {}
  void post(const std::string& /*url*/, const std::string& /*json*/) override {}
};

}  // namespace muster::fakes
