#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "importer/formats.h"

namespace muster::importer {
namespace {

constexpr std::string_view template_prefix = "cluster ";
constexpr int ssh_port = 22;

struct OldType {
  std::string_view name;
  int cpus;
  int gibibytes;  ///< rounded up
};

/// Types that AWS has retired, or that boot only paravirtual images, which Debian no longer has.
constexpr std::array<OldType, 15> old_types{{
    {"t1.micro", 1, 1},
    {"m1.small", 1, 2},
    {"m1.medium", 1, 4},
    {"m1.large", 2, 8},
    {"m1.xlarge", 4, 15},
    {"m2.xlarge", 2, 18},
    {"m2.2xlarge", 4, 35},
    {"m2.4xlarge", 8, 69},
    {"c1.medium", 2, 2},
    {"c1.xlarge", 8, 7},
    {"cc1.4xlarge", 16, 23},
    {"cc2.8xlarge", 32, 61},
    {"cr1.8xlarge", 32, 244},
    {"hi1.4xlarge", 16, 61},
    {"hs1.8xlarge", 16, 117},
}};

const OldType* old_type(std::string_view name) {
  const auto* found = std::ranges::find(old_types, name, &OldType::name);
  return found == old_types.end() ? nullptr : found;
}

Reasons starcluster_reasons() {
  return {
      {"aws_access_key_id aws_secret_access_key aws_user_id ec2_cert ec2_private_key",
       "credentials are never copied. muster uses your usual AWS credentials."},
      {"aws_proxy aws_proxy_port aws_proxy_user aws_proxy_pass aws_port aws_ec2_path aws_s3_path "
       "aws_is_secure "
       "aws_region_host aws_s3_host aws_validate_certs",
       "a cluster file does not say how to reach AWS."},
      {"keyname key_location", "muster makes its own ssh key. Connect with `muster shell`."},
      {"include", "other files are not read. Join them to this one, and import that."},
      {"node_image_id master_image_id",
       "it is not a Debian image. Install its software with 'packages:' and 'setup:'."},
      {"plugins userdata_scripts",
       "plugins and scripts are not run. Put commands that install under 'setup:', and those for each boot "
       "under 'startup:'."},
      {"volumes", "muster does not take over an existing volume. Copy its files to /shared."},
      {"availability_zone", "muster chooses zones. To fix one, name its subnet under 'network:'."},
      {"public_ips", "muster decides this from the subnets' routes."},
      {"force_spot_master", "muster's head is never a spot machine."},
      {"disable_queue", "muster always runs Slurm."},
      {"cluster_user cluster_shell disable_cloudinit dns_prefix enable_experimental refresh_interval "
       "web_browser",
       "muster has no equivalent."},
  };
}

/// The error does not show the name: a wrongly indented line, which may hold a secret, becomes part of it.
Setting& template_named(Setting& root, Setting& setting) {
  auto& section = root[std::string(template_prefix) + setting.text()];
  if (!section)
    throw setting.error("names no [cluster] section of this file",
                        "Check the name, or join the included files to this one.");
  return section;
}

Setting& choose_template(Setting& root, const std::optional<std::string>& wanted) {
  std::vector<Setting*> all;
  Strings names;
  for (auto& section : root.entries()) {
    if (!section.key().starts_with(template_prefix)) continue;
    all.push_back(&section);
    names.push_back(valid_name(section.key().substr(template_prefix.size()), "imported"));
  }
  auto& usual = root["global"]["default_template"];
  if (const auto found = std::ranges::find(names, wanted.value_or("")); found != names.end()) {
    auto& exact = root[std::string(template_prefix) + *found];
    auto& chosen = exact ? exact : *all[found - names.begin()];
    if (std::string(template_prefix) + usual.text() != chosen.key()) usual.omit("-c chose another template.");
    return chosen;
  }
  if (all.empty())
    throw root.error("there is no [cluster NAME] section with settings",
                     "Give StarCluster's config, joined with any files that it includes.");
  if (usual) return template_named(root, usual);
  if (all.size() == 1) return *all[0];
  throw all[1]->error(
      fmt::format("is one of several templates ({}), and there is no DEFAULT_TEMPLATE", listed(names)),
      "Pick one with -c NAME.");
}

/// A template, with what it inherits.
class Template {
 public:
  Template(Setting& root, Setting& section) : chain_{&section} {
    while (auto& extends = (*chain_.back())["extends"]) {
      auto& parent = template_named(root, extends);
      if (includes(parent)) throw extends.error("leads in a circle", "Remove one EXTENDS.");
      chain_.push_back(&parent);
    }
    for (auto* each : chain_) {
      for (auto& setting : each->entries()) {
        if (setting && !settings_.emplace(setting.key(), &setting).second && setting.key() != "extends")
          setting.omit("a template that extends this one overrides it.");
      }
    }
  }

  bool includes(const Setting& section) const { return std::ranges::contains(chain_, &section); }

  Setting& operator[](const std::string& key) const {
    const auto found = settings_.find(key);
    return found == settings_.end() ? (*chain_[0])[key] : *found->second;
  }

  Setting& required(const std::string& key) const {
    if (!(*this)[key]) throw chain_[0]->error(fmt::format("has no {}", key), "Add it.");
    return (*this)[key];
  }

 private:
  std::vector<Setting*> chain_;
  std::map<std::string, Setting*> settings_;
};

Group group_of_type(std::string_view type, Setting& source) {
  if (type.empty() || type.size() > 64 || type[0] < 'a' ||
      type.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != std::string_view::npos) {
    throw source.error("is not valid", "Write it like c5.large, or like m5.large:2, c5.large.");
  }
  Group group{.name = std::string(type)};
  if (const auto* old = old_type(type)) {
    source.note(
        fmt::format("{} is too old for muster's images, so the group asks for its CPUs and memory.", type));
    group.cpus = old->cpus;
    group.memory = old->gibibytes * gibibyte;
  } else {
    group.type = type;
    group.substitute = false;
  }
  return group;
}

/// NODE_INSTANCE_TYPE is a list of TYPE[:IMAGE][:COUNT], whose last type takes the nodes that are left.
void read_nodes(const Template& cluster, Draft& draft) {
  auto& size = cluster.required("cluster_size");
  auto& types = cluster.required("node_instance_type");
  auto& bid = cluster["spot_bid"];
  int left = size.integer(1, node_limit) - 1;
  size.note(
      "it counted the master, and muster's head runs no jobs. The rest start when jobs need them; to "
      "keep them up, set 'min:'.");
  bid.note("the nodes are spot machines, but muster sets no limit on their price.");
  const auto items = split(types.text(), ",");
  for (const auto& item : items) {
    auto parts = split(trim(item), ":");
    auto group = group_of_type(parts[0], types);
    const auto count = parts.size() > 1 ? parse_integer(parts.back()) : std::nullopt;
    if (parts.size() > (count ? 2U : 1U))
      types.note("its images are not Debian's. Use 'packages:' and 'setup:'.");
    if (&item == &items.back()) {
      group.max = items.size() == 1 ? std::max(left, 1) : left;
    } else if (count.value_or(1) < 1 || count.value_or(1) > left) {
      throw types.error("has counts that do not fit CLUSTER_SIZE, which includes the master",
                        "Change one or the other.");
    } else {
      group.max = static_cast<int>(count.value_or(1));
    }
    left -= group.max;
    group.spot = static_cast<bool>(bid);
    if (items.size() == 1) group.name = "node";
    draft.add_group(group, types);
  }
}

void read_permissions(Setting& root, Setting& names, Draft& draft) {
  if (!names) return;
  for (const auto name : split(names.text(), ",")) {
    auto& rule = root[fmt::format("permission {}", trim(name))];
    if (!rule || !rule["from_port"] || !rule["to_port"]) {
      names.note(
          "one of its rules is missing from this file, or has no ports. Name who may connect under "
          "'allow:'.");
      continue;
    }
    const int from = rule["from_port"].integer(-1, 65535), to = rule["to_port"].integer(-1, 65535);
    if ((rule["ip_protocol"] && lower(rule["ip_protocol"].text()) != "tcp") || from > ssh_port ||
        to < ssh_port) {
      rule.omit("muster opens only ssh. Reach other ports through it; see `muster ssh-config`.");
    } else if (!rule["cidr_ip"]) {
      rule.omit(
          "it opens ssh to everyone, and muster lets in only your own address. Name others under 'allow:'.");
    } else {
      draft.allow(rule["cidr_ip"]);
      if (from != to) rule.note("of these ports muster opens only ssh.");
    }
  }
}

void omit_other_sections(Setting& root, const Template& cluster) {
  const auto rules = split(cluster["permissions"].text(), ",");
  for (auto& section : root.entries()) {
    const auto kind = split(section.key(), " ")[0];
    const auto name = trim(std::string_view(section.key()).substr(kind.size()));
    if (kind == "cluster" && !cluster.includes(section)) {
      section.omit(fmt::format("a file describes one cluster. Import this one with -c {}.",
                               valid_name(name, "imported")));
    } else if (kind == "volume") {
      section.omit("muster does not take over an existing volume. Copy its files to /shared.");
    } else if (kind == "plugin") {
      section.omit("muster has no plugins. Use 'packages:', 'setup:' or 'startup:'.");
    } else if (kind == "permission" && !std::ranges::contains(rules, name, trim)) {
      section.omit("this template does not use it.");
    }
  }
}

}  // namespace

bool is_parallelcluster_2(const Setting& root) {
  return std::ranges::any_of(root.members(), [](const Setting& section) {
    const auto kind = split(section.key(), " ")[0];
    const auto keys = split("cluster_template vpc_settings base_os key_name master_subnet_id", " ");
    return (kind == "global" || kind == "cluster" || kind == "vpc") &&
           std::ranges::any_of(keys, [&](auto key) { return section.has(key); });
  });
}

Draft read_starcluster(Setting& root, const std::optional<std::string>& wanted) {
  Draft draft("starcluster", "aws", starcluster_reasons());
  auto& spec = draft.spec;
  auto& section = choose_template(root, wanted);
  const Template cluster(root, section);
  spec.name = valid_name(section.key().substr(template_prefix.size()), "imported");
  // StarCluster's default, where muster's is the user's usual region.
  auto& region = root[root.has("aws info") ? "aws info" : "aws"]["aws_region_name"];
  if (region || !root["global"]["include"]) spec.region = region ? region_name(region) : "us-east-1";
  if (auto& master = cluster["master_instance_type"]; old_type(master.text()) != nullptr) {
    master.omit("it is too old for muster's images, so muster chooses. Or set a type under 'head:'.");
  } else {
    spec.head.type = machine_type(master);
  }
  read_nodes(cluster, draft);
  draft.add_subnet(cluster["subnet_id"]);
  read_permissions(root, cluster["permissions"], draft);
  omit_other_sections(root, cluster);
  return draft;
}

}  // namespace muster::importer
