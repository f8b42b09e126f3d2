#include "providers/aws/discovery.h"

#include <fmt/format.h>

#include "os/crypto.h"
#include "os/tasks.h"
#include "providers/aws/data.h"
#include "providers/aws/head.h"

namespace muster::aws {
namespace {

SiteState state_of(const Inventory& inventory) {
  const auto* head = inventory.find("head");
  if (head == nullptr)
    return std::ranges::all_of(inventory.all, [&](const Resource& each) { return inventory.keeps(each); })
               ? SiteState::down
               : SiteState::incomplete;
  if (head->state == "stopped" || head->state == "stopping") return SiteState::paused;
  return head->state == "running" && !head->tag(tag::ready).empty() ? SiteState::running
                                                                    : SiteState::starting;
}

Site from_tags(const Api& api, const Inventory& inventory, const std::string& account, Prices& prices) {
  // What was kept has the tags of an earlier life.
  const auto live = std::ranges::find_if_not(inventory.all, &Resource::is_data);
  const auto& witness = live == inventory.all.end() ? inventory.all[0] : *live;
  Site site{.id = witness.tag(tag::id),
            .life = witness.tag(tag::life),
            .spec = default_spec(witness.tag(tag::cluster), "aws"),
            .owner = witness.tag(tag::login),
            .layout = dump(Layout{.account = account, .endpoint = api.endpoint})};
  site.spec.region = api.region;
  site.spec.storage.managed = inventory.find("files") != nullptr;

  site.holder = witness.tag(tag::holder);
  observe(site, inventory, &prices);
  return site;
}

std::vector<Site> sites_in(const Api& api, const std::string& name, const std::string& account) {
  const auto any = [&] {
    return !api.ec2_all(
                   "DescribeTags",
                   {{"Filter", filters({{"key", {tag::cluster}}, {"value", {name.empty() ? "*" : name}}})}},
                   "tagSet")
                .empty();
  };
  if (!any()) return {};
  std::map<std::string, Inventory> by_site;
  for (auto& resource : take_inventory(api, "*").all) {
    if (name.empty() || resource.tag(tag::cluster) == name)
      by_site[resource.tag(tag::id)].all.push_back(std::move(resource));
  }
  Prices prices(api);
  std::vector<Site> sites;
  sites.reserve(by_site.size());
  for (const auto& [id, inventory] : by_site) sites.push_back(from_tags(api, inventory, account, prices));
  return sites;
}

}  // namespace

void observe(Site& site, const Inventory& inventory, Prices* prices) {
  site.state = state_of(inventory);
  site.was_set_up = false;
  site.note.clear();
  auto layout = layout_of(site);
  if (const auto* head = inventory.find("head")) {
    site.life = head->tag(tag::life);
    if (site.state == SiteState::paused) site.note = printable(head->tag(tag::note));
    layout.door = door_of(*head);
    layout.head_address = text(head->facts, "privateIpAddress");
    layout.host_key = head->tag(tag::host_key);
    layout.set_up_with = head->tag(tag::spec);
    site.was_set_up = !layout.set_up_with.empty();
  }
  site.layout = dump(layout);
  if (prices == nullptr) return;
  site.charges = charges_for(inventory, *prices);
  if (site.state == SiteState::paused || site.state == SiteState::down) forget_deleted(site, inventory);
  // An `up` that failed, or one on another machine, may have made some.
  for (const auto& files : site.may_run_jobs() ? std::vector<FileSystem>{} : file_systems_in(inventory)) {
    if (site.spec.file_system(files.kind) == nullptr) site.spec.file_systems.push_back(files);
  }
  Strings kept;
  if (const auto* files = inventory.find("files")) kept.push_back("file system " + files->id);
  if (const auto* data = inventory.find("data"))
    kept.push_back(fmt::format("volume {} of {}G", data->id, text(data->facts, "size")));
  for (const auto& files : file_systems_in(inventory))
    kept.push_back(fmt::format("{} for {}", holdings_of(files), files.name));
  if (const auto count = std::ssize(inventory.every("snapshot")); count > 0)
    kept.push_back(counted(count, "snapshot"));
  site.data = kept.empty() ? "" : fmt::format("{} in {}", listed(kept), site.spec.region);
}

std::vector<Site> find_sites(const Api& api, const std::string& name, const Strings& regions,
                             const std::string& account) {
  const auto all = regions.empty() ? texts(api.ec2("DescribeRegions"), "regionInfo", "regionName") : regions;
  std::vector<std::vector<Site>> by_region(all.size());
  os::in_parallel(all.size(), [&](std::size_t i) {
    const auto look = [&] { by_region[i] = sites_in(api.in(all[i]), name, account); };
    // Organisations often close all regions but a few.
    regions.empty() && all[i] != api.region
        ? void(tolerating({Failure::Sort::denied, Failure::Sort::credentials}, look))
        : look();
  });
  std::vector<Site> sites;
  for (auto& some : by_region) std::ranges::move(some, std::back_inserter(sites));
  return sites;
}

std::string spec_digest(const Json& site) {
  return os::fingerprint(dump({site.at("spec"), site.at("wish")}));
}

}  // namespace muster::aws
