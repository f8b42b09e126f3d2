#include "providers/aws/aws_provider.h"

#include <fmt/format.h>

#include <condition_variable>
#include <set>
#include <thread>

#include "os/process.h"
#include "providers/aws/copies.h"
#include "providers/aws/instances.h"
#include "providers/aws/launcher.h"
#include "providers/aws/machine_script.h"
#include "providers/aws/meter.h"
#include "providers/aws/prices.h"
#include "providers/aws/work.h"

namespace muster::aws {
namespace {

/// AWS advises allowing "a few minutes" for a change to be seen everywhere.
constexpr Duration lag = 5min;

/// Keys in the environment are for running this half away from a head, as its tests do.
bool is_on_head() { return !os::environment("AWS_ACCESS_KEY_ID"); }

Api api_for(const Site& site) {
  return {std::make_shared<Credentials>(is_on_head() ? role_keys : user_keys), site.spec.region,
          layout_of(site).endpoint, 5s};
}

struct Entry {
  Machine machine;
  std::string group;
  std::string zone;
  bool leaving = false;
  bool spot = false;
  Time launched{};  ///< by this process, which then knows of it before any listing does
};

Entry entry_for(const Resource& instance) {
  const auto reason = text(instance.facts, "stateReason/code");
  return {{instance.id, instance.tag(tag::token), text(instance.facts, "privateIpAddress"),
           instance.state == "terminated",
           reason.empty() ? "it was terminated" : text(instance.facts, "stateReason/message"),
           reason.starts_with("Server.Spot"), text(instance.facts, "instanceType")},
          instance.tag(tag::group),
          text(instance.facts, "placement/availabilityZone"),
          is_leaving(instance.state),
          text(instance.facts, "instanceLifecycle") == "spot"};
}

/// Lists on a thread of its own, so that a job never waits for a listing.
class AwsProvider : public Provider {
 public:
  explicit AwsProvider(Site site) : site_(std::move(site)) {
    refresh_machines();
    poller_ = std::jthread([this](const std::stop_token& stop) { poll(stop); });
  }

  Launched launch(const Launch& request) override {
    Launched earlier;
    std::string zone;
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& [id, entry] : entries_) {
        if (entry.machine.token == request.token) earlier.machines.push_back(entry.machine);
        if (request.group.hardware.fabric && entry.group == request.group.name && !entry.leaving)
          zone = entry.zone;
      }
    }
    // The file systems are there, and what crosses to another zone would be billed unseen.
    const auto& home = layout_.zones.at(0);
    if ((!layout_.server_volumes.empty() || !layout_.fsx.empty()) &&
        (serves_storage(role_of(request.group.name)) ||
         (std::ranges::contains(home.types, request.group.type) && !home.node_subnet.empty())))
      zone = home.name;
    if (!earlier.machines.empty()) {
      if (std::ssize(earlier.machines) < request.count) earlier = {earlier.machines, "", 0s, true};
      return earlier;
    }
    auto [launched, instances] = launcher_.launch(request, zone);
    std::ranges::sort(instances, {}, &Resource::id);
    const std::scoped_lock lock(mutex_);
    for (const auto& instance : instances) {
      auto entry = entry_for(instance);
      entry.machine.token = request.token;
      entry.group = request.group.name;
      entry.launched = wall_time();
      launched.machines.push_back(entry.machine);
      entries_.emplace(instance.id, std::move(entry));
    }
    hurry();
    return launched;
  }

  std::vector<Machine> list() override {
    const std::scoped_lock lock(mutex_);
    if (!problem_.empty()) throw unavailable("the machines cannot be listed: " + problem_);
    std::vector<Machine> machines;
    machines.reserve(entries_.size());
    for (const auto& [id, entry] : entries_) {
      auto& machine = machines.emplace_back(entry.machine);
      if (entry.spot && spot_prices_[machine.type].contains(entry.zone))
        machine.spot_price = spot_prices_[machine.type][entry.zone];
    }
    return machines;
  }

  Duration listing_lag() const override { return lag; }

  void terminate(const Strings& ids) override {
    auto live = ids;
    {
      const std::scoped_lock lock(mutex_);
      std::erase_if(live,
                    [&](const std::string& id) { return !entries_.contains(id) || entries_[id].leaving; });
    }
    for (const auto& batch : batches(live, 100)) {
      terminate_instances(api_.within(0s), batch);
      const std::scoped_lock lock(mutex_);
      // Until the next listing, which has it asked for again if this did not take.
      for (const auto& id : batch) {
        if (const auto entry = entries_.find(id); entry != entries_.end()) entry->second.leaving = true;
      }
      hurry();
    }
  }

  void attach(const std::string& machine, int server) override {
    if (attached_[server] == machine) return;
    const Json attachment{
        {"VolumeId", layout_.server_volumes.at(server - 1)}, {"InstanceId", machine}, {"Device", "/dev/sdf"}};
    // A try that worked unseen is repeated, in vain, until the server is ready.
    if (tolerating({Failure::Sort::busy, Failure::Sort::absent, Failure::Sort::exists,
                    Failure::Sort::throttled, Failure::Sort::unknown},
                   [&] { api_.within(0s).ec2("AttachVolume", attachment); }))
      attached_[server] = machine;
  }

  std::string console(const std::string& id) override {
    try {
      return console_of(api_.within(0s), id);
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::string head_address() const override { return layout_.head_address; }
  std::string machine_script() const override { return machine_script_for(site_, layout_); }

  void leave_word(const std::string& note, const std::string& /*statement*/) override {
    if (note.empty()) return;
    for (const auto& head : heads_of(api_, site_.id))
      set_tags(api_, {head.id}, {{tag::note, note.substr(0, 255)}});
  }

  Meter meter() override {
    const std::scoped_lock lock(mutex_);
    return meter_;
  }

  void watch(std::function<void()> changed) override {
    const std::scoped_lock lock(mutex_);
    changed_ = std::move(changed);
  }

  std::optional<std::vector<Copy>> copies() override {
    const std::scoped_lock lock(mutex_);
    return copies_;
  }

  void copy(const std::string& machine, const std::string& key) override {
    const auto taken = take_copy(api_, site_, layout_, machine, key);
    const std::scoped_lock lock(mutex_);
    if (copies_) copies_->push_back(taken);
    hurry();
  }

  void discard(const Copy& copy) override {
    discard_copy(api_, copy);
    const std::scoped_lock lock(mutex_);
    if (copies_) std::erase_if(*copies_, [&](const Copy& each) { return each.id == copy.id; });
  }

 private:
  /// With the lock held.
  void hurry() {
    due_ = std::min(due_, std::chrono::steady_clock::now() + 1s);
    woken_.notify_all();
  }

  /// True if it differs from the last.
  bool refresh_machines() {
    std::map<std::string, Entry> listed_now;
    std::string problem;
    try {
      for (const auto& instance :
           look_up(api_, Kind::instance, {{tag::id, site_.id}, {tag::part, "node"}}, true))
        listed_now[instance.id] = entry_for(instance);
    } catch (const std::exception& error) {
      problem = error.what();
    }
    const std::scoped_lock lock(mutex_);
    bool news = std::exchange(problem_, problem) != problem;
    if (!problem.empty()) return news;
    for (auto& [id, entry] : entries_) {
      const auto now = listed_now.find(id);
      if (now == listed_now.end() ? wall_time() < entry.launched + lag : entry.machine.ended) {
        listed_now[id] = entry;  // the listing is behind
      } else if (now != listed_now.end()) {
        now->second.launched = entry.launched;
        news |= now->second.machine.ended;
      }
    }
    news |= listed_now.size() != entries_.size();
    entries_ = std::move(listed_now);
    return news;
  }

  bool refresh_copies() {
    const auto is_pending = [](const Copy& copy) { return copy.state == Copy::State::pending; };
    const auto known = copies().value_or(std::vector{Copy{}});
    if (std::ranges::none_of(known, is_pending) && copies_age_.elapsed() < 1h) return false;
    std::vector<Copy> listed_now;
    try {
      listed_now = list_copies(api_, site_);
    } catch (const std::exception&) {
      return false;  // the machines' listing reports the cause
    }
    copies_age_ = {};
    const std::scoped_lock lock(mutex_);
    for (const auto& copy : copies_.value_or(std::vector<Copy>{})) {
      if (wall_time() < copy.created + lag && !std::ranges::contains(listed_now, copy.id, &Copy::id))
        listed_now.push_back(copy);
    }
    const bool news = !copies_ || std::ranges::count_if(*copies_, is_pending) !=
                                      std::ranges::count_if(listed_now, is_pending);
    copies_ = std::move(listed_now);
    return news;
  }

  /// Until a price is known, a spot machine counts as on demand.
  bool refresh_spot_prices() {
    std::set<std::string> types;
    bool due = spot_age_.elapsed() > 10min;
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& [id, entry] : entries_) {
        if (entry.spot && !entry.leaving) types.insert(entry.machine.type);
      }
    }
    for (const auto& type : types) due |= spot_asked_.insert(type).second;
    if (!due || types.empty()) return false;
    spot_age_ = {};
    spot_asked_ = types;
    decltype(spot_prices_) prices;
    try {
      prices = spot_prices(api_, {types.begin(), types.end()});
    } catch (const Error&) {
      prices.clear();
    }
    const std::scoped_lock lock(mutex_);
    return std::exchange(spot_prices_, prices) != prices;
  }

  void refresh_meter() {
    if (!is_on_head() || (meter_age_ && meter_age_->elapsed() < 5s)) return;
    meter_age_.emplace();
    try {
      const Meter now{growing_storage(site_.spec, copies().value_or(std::vector<Copy>{})), transfer_.read()};
      const std::scoped_lock lock(mutex_);
      meter_ = now;
    } catch (const std::exception& error) {
      fmt::print("transfer and storage could not be measured: {}\n", error.what());
    }
  }

  void poll(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Stopwatch took;
      bool news = refresh_copies();
      news |= refresh_machines();
      news |= refresh_spot_prices();
      refresh_meter();
      std::unique_lock lock(mutex_);
      if (const auto changed = changed_; news && changed) {
        lock.unlock();
        changed();
        lock.lock();
      }
      const bool quiet = problem_.empty() && copies_ && std::ranges::all_of(entries_, [](const auto& each) {
                           return each.second.machine.ended;
                         });
      // A listing of thousands takes seconds, and must not take most of the head's time.
      const auto rested = std::chrono::steady_clock::now() + std::min<Duration>(10 * took.elapsed(), 1min);
      due_ = std::chrono::steady_clock::now() + (quiet ? 60s : 3s);
      while (!stop.stop_requested() && std::chrono::steady_clock::now() < std::max(due_, rested)) {
        const auto was_due = due_;
        woken_.wait_until(lock, stop, std::max(due_, rested), [&] { return due_ != was_due; });
      }
    }
  }

  const Site site_;
  const Layout layout_ = layout_of(site_);
  const Api api_ = api_for(site_);
  Launcher launcher_{api_, site_, layout_};
  TransferMeter transfer_{api_, layout_};
  Stopwatch copies_age_, spot_age_;
  std::optional<Stopwatch> meter_age_;
  std::set<std::string> spot_asked_;
  std::map<int, std::string> attached_;

  std::mutex mutex_;
  std::condition_variable_any woken_;
  std::chrono::steady_clock::time_point due_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::map<std::string, Money>> spot_prices_;
  Meter meter_;
  std::string problem_;
  std::optional<std::vector<Copy>> copies_;
  std::function<void()> changed_;
  std::jthread poller_;
};

}  // namespace

std::unique_ptr<Provider> make_provider(const Site& site) { return std::make_unique<AwsProvider>(site); }

std::string visitor_key(const Site& site) {
  const auto heads = heads_of(api_for(site), site.id);
  return heads.empty() ? "" : heads[0].tag(tag::visitor);
}

}  // namespace muster::aws
