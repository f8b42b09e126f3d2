#include "providers/aws/aws_sites.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/addresses.h"
#include "os/socket.h"
#include "os/ssh.h"
#include "os/tasks.h"
#include "providers/aws/access.h"
#include "providers/aws/build.h"
#include "providers/aws/directory.h"
#include "providers/aws/discovery.h"
#include "providers/aws/instances.h"
#include "providers/aws/machine_script.h"
#include "providers/aws/offerings.h"
#include "providers/aws/policies.h"
#include "providers/aws/reach.h"
#include "providers/aws/review.h"
#include "providers/aws/teardown.h"
#include "providers/aws/types.h"

namespace muster::aws {
namespace {

class AwsSites : public Sites {
 public:
  AwsSites(const os::Path& home, HeadPayload head_payload)
      : known_(home / "aws"), price_cache_(home / "prices"), head_payload_(std::move(head_payload)) {}

  bool configured() override { return user_has_account(); }

  std::vector<Finding> check() override {
    try {
      const auto api = known_.api_in("");
      return {{"AWS", Finding::Level::ok,
               fmt::format("you are {}, in {}", known_.caller(api).arn, api.region), ""}};
    } catch (const Error& error) {
      return {{"AWS", Finding::Level::error, error.what(), error.remedy()}};
    }
  }

  Quote review(const ClusterSpec& wish) override {
    const auto existing = known_.find(wish.name);
    if (existing && !wish.region.empty() && wish.region != existing->spec.region) {
      throw input_error(fmt::format("cluster {} and its data are in {}, and cannot move to {}", wish.name,
                                    existing->spec.region, wish.region),
                        "Give the new cluster another name.");
    }
    const auto api = existing ? known_.own_api(*existing) : known_.api_in(wish.region);
    return review_cluster(api, known_.caller(api), wish, existing,
                          wish.automatic ? region_catalog(api, price_cache_) : Catalog{});
  }

  Catalog offerings(const std::string& region) override {
    return configured() ? region_catalog(known_.api_in(region), price_cache_) : Sites::offerings(region);
  }

  std::map<std::string, std::string> permissions(const ClusterSpec& wish) override {
    auto spec = wish;
    const auto api = known_.api_in(wish.region);
    spec.region = api.region;
    const auto account = known_.account_so_far();
    std::map<std::string, std::string> documents{
        {"user", dump(user_policy(account, spec))},
        {"head role", dump(head_policy(account, spec, tag::cluster, spec.name, spec.node_role, {"*"}))}};
    if (!spec.buckets.empty()) documents["node role"] = dump(node_policy(spec));
    return documents;
  }

  std::vector<Site> list() override { return known_.records.all(); }

  std::optional<Site> find(const std::string& name) override { return known_.find(name); }

  std::vector<Site> discover(const std::string& name, const std::string& region) override {
    return known_.discover(name, region);
  }

  Site record(const ClusterSpec& wish, const ClusterSpec& spec, const std::string& owner) override {
    const auto api = known_.api_in(spec.region);
    const auto& caller = known_.caller(api);
    auto site = known_.records.read(spec.name).value_or(
        Site{.id = os::random_hex(8),
             .owner = owner,
             .holder = caller.user,
             .layout = dump(Layout{.account = caller.account, .endpoint = api.endpoint})});
    untouched_ = site.state == SiteState::down;
    if (site.state == SiteState::down || site.life.empty()) site.life = os::random_hex(8);
    if (site.state == SiteState::down) {
      site.state = SiteState::incomplete;
      std::filesystem::remove(known_.records.folder(spec.name) / "host_key");
    }
    site.wish = wish;
    site.spec = spec;
    // Otherwise `start` does, so that a change that failed still shows as one to be made.
    if (site.state != SiteState::running && site.state != SiteState::paused) known_.save(site);
    return site;
  }

  std::vector<Finding> start(Site& site, bool wait, const Show& show) override {
    const auto api = known_.own_api(site);
    const auto link = known_.link_to(site);
    const auto folder = known_.records.folder(site.spec.name);
    const auto host_public = os::ensure_ssh_key(folder / "host_key");
    const bool was_running = site.state == SiteState::running;
    const bool interrupted = site.state == SiteState::incomplete && !untouched_;
    const cloud::Bundle bundle(folder / "bundle", wait && site.state == SiteState::incomplete);
    auto built = build_site(api, site, layout_of(site),
                            {link.key(), os::read_file(folder / "host_key"), host_public}, interrupted, show);
    site.layout = dump(built.layout);
    for (auto& files : site.spec.file_systems) {
      if (files.kind == FileSystem::Kind::fsx) files.address = built.layout.fsx;
    }
    if (site.data.empty()) site.data = fmt::format("volume {} in {}", built.layout.volume, api.region);
    if (!was_running) {
      site.state = SiteState::starting;
      known_.save(site);
    }
    if (!wait && !was_running) return built.warnings;

    auto inside = site;
    auto layout = built.layout;
    layout.door = layout.host_key = layout.set_up_with = "";
    inside.layout = dump(layout);
    set_head_up(api, site, link, bundle,
                machine_script_for(site, layout, built.data_is_new) + head_payload_(inside), show);
    os::Tasks tasks;
    if (built.data_is_new) tasks.start([&] { set_tags(api, {layout.volume}, {{tag::formatted, "true"}}); });
    built.layout.set_up_with = spec_digest(site);
    set_tags(api, {built.head.id}, {{tag::ready, "true"}, {tag::spec, spec_digest(site)}});
    tasks.finish();
    site.layout = dump(built.layout);
    site.state = SiteState::running;
    site.was_set_up = true;
    site.note.clear();
    known_.save(site);
    return built.warnings;
  }

  std::vector<Finding> resume(Site& site, bool wait, const Show& show) override {
    // It may have been changed, paused or removed from another machine a moment ago.
    if (site.state == SiteState::running && (!known_.look_at(site) || site.state == SiteState::down)) {
      throw Error(fmt::format("cluster {} has been taken down", site.spec.name),
                  "Run `muster up` with its file.");
    }
    if (Directory::is_behind(site) && site.state != SiteState::starting) {
      if (site.state == SiteState::paused) wake(site, show);
      known_.learn_from_head(site, show);
    }
    if (!site.wish && Directory::is_behind(site)) known_.learn_from_head(site, show);
    if (!site.wish)
      throw Error(fmt::format("the file of cluster {} is not known here, and its head has no sound copy",
                              site.spec.name),
                  "Run `muster up -f FILE`, or `muster down`.");
    return start(site, wait, show);
  }

  void stop(const Site& site, const Show& show) override {
    const auto api = known_.own_api(site);
    known_.link_to(site).close();
    auto paused = site;
    known_.remember(paused, pause_site(api, site.id, show));
  }

  void destroy(const Site& site, bool delete_data, const Show& show) override {
    const auto api = known_.own_api(site);
    known_.link_to(site).close();
    auto left = site;
    left.state = SiteState::incomplete;
    left.life.clear();
    known_.save(left);
    const auto kept = remove_site(api, site.id, delete_data, show);
    kept.all.empty() ? known_.records.remove(site.spec.name) : known_.remember(left, kept);
  }

  void delete_files(Site& site, const FileSystem& files, const Show& show) override {
    const Unwanted holds_it = [&](const Resource& each) {
      return each.part().starts_with(name_of(files.kind));
    };
    const auto api = known_.own_api(site);
    auto left = sweep(api, site.id, holds_it, true, show);
    if (files.kind == FileSystem::Kind::fsx) {
      for (const auto* inside : left.every("inside")) set_tags(api, {inside->id}, {{tag::fsx, ""}});
      if (site.state == SiteState::down) left = remove_site(api, site.id, false, show);
    }
    forget(site, files.kind);
    known_.remember(site, left);
  }

  Strings allow(const Site& site, const std::string& range, bool allowed) override {
    const auto api = known_.own_api(site);
    const auto door = door_group(api, site);
    const auto exact = range.empty() ? own_range(api) : checked_range(range);
    auto wanted = allowed_by(&door);
    if (allowed) wanted.emplace(exact, by_hand);
    if (!allowed && wanted.erase(exact) == 0)
      throw not_found(fmt::format("cluster {} has no rule for {}", site.spec.name, exact));
    set_allowed(api, door.id, &door, wanted, site.spec.web.serve ? &site.spec : nullptr);
    Strings ranges;
    for (const auto& rule : wanted) ranges.push_back(rule.first);
    return ranges;
  }

  std::string door(const Site& site) override {
    return site.spec.dns.empty() ? layout_of(site).door : site.spec.dns;
  }

  os::Path api_socket(const Site& site) override { return reach(site).api_socket(); }

  int dial(const Site& site, const std::string& address) override {
    const auto link = reach(site);
    const auto layout = layout_of(site);
    return ::dup(
        (address == layout.head_address ? os::connect_tcp(layout.door, 22) : link.dial(address)).get());
  }

  std::string head_console(const Site& site) override {
    try {
      if (site.state == SiteState::running || site.state == SiteState::starting) return reach(site).log();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the serial console may show why
    }
    const auto heads = heads_of(known_.api_for(site), site.id);
    return heads.empty() ? "" : console_of(known_.api_for(site), heads[0].id);
  }

 private:
  cloud::HeadLink reach(const Site& site) const {
    auto link = known_.link_to(site);
    if (!link.is_open()) reach_head(known_.api_for(site), site, link, 0s);
    return link;
  }

  static Resource door_group(const Api& api, const Site& site) {
    const auto doors = look_up(api, Kind::group, {{tag::id, site.id}, {tag::part, "door"}});
    if (doors.empty())
      throw Error(fmt::format("cluster {} is {}", site.spec.name, name_of(site.state)),
                  "Run `muster up` first.");
    return doors[0];
  }

  /// Starts a paused head without knowing the cluster's file, so that it can be asked for that.
  void wake(Site& site, const Show& show) {
    show("Starting the head");
    const auto api = known_.own_api(site);
    const auto door = door_group(api, site);
    const auto now = allowed_by(&door);
    if (std::ranges::none_of(now, [](const auto& rule) { return rule.second == from_file; }))
      set_allowed(api, door.id, &door, wanted_by(api, {}, digest(known_.link_to(site).key()), now));
    const Inventory heads{heads_of(api, site.id)};
    ClusterSpec as_it_is{.groups = {}, .head = {.type = text(heads.all.at(0).facts, "instanceType")}};
    resolve_types(api, as_it_is);
    observe(site, {{start_head(api, heads.all[0], as_it_is.head.types())}}, nullptr);
    site.state = SiteState::starting;
    site.wish.reset();
    known_.save(site);
  }

  Directory known_;
  os::Path price_cache_;
  HeadPayload head_payload_;
  bool untouched_ = false;  ///< nothing but data can exist of the site that was last recorded
};

}  // namespace

void become_control_point(const Site& site) {
  for (const auto& [name, value] :
       std::map<std::string, std::string>{{control_point_variable, "1"},
                                          {"MUSTER_OWNER", site.holder},
                                          {"AWS_REGION", site.spec.region},
                                          {"AWS_ENDPOINT_URL", layout_of(site).endpoint}})
    ::setenv(name.c_str(), value.c_str(), 1);
}

std::unique_ptr<Sites> make_sites(const os::Path& home, HeadPayload head_payload) {
  return std::make_unique<AwsSites>(home, std::move(head_payload));
}

}  // namespace muster::aws
