#include "providers/aws/account.h"

#include <fmt/format.h>

#include <set>

#include "os/process.h"
#include "os/tasks.h"
#include "providers/aws/layout.h"
#include "providers/aws/policies.h"

namespace muster::aws {
namespace {

using Level = Finding::Level;
using Sort = Failure::Sort;

/// The simulator takes users and roles, not sessions.
std::string principal_of(const Api& api, const Caller& caller) {
  const auto parts = split(caller.arn, "/");
  return parts[0].ends_with(":assumed-role")
             ? text(api.iam("GetRole", {{"RoleName", parts.at(1)}}), "Role/Arn")
             : caller.arn;
}

Json context_for(const ClusterSpec& spec) {
  auto entries = Json::array();
  const auto add = [&](const std::string& key, const std::string& value) {
    entries.push_back(
        {{"ContextKeyName", key}, {"ContextKeyType", "string"}, {"ContextKeyValues", one(value)}});
  };
  for (const auto& [key, value] : tags_for(
           {.id = "check", .life = "check", .spec = spec, .owner = "check", .holder = "check"}, "check")) {
    for (const char* prefix : {"aws:RequestTag/", "aws:ResourceTag/"}) add(prefix + key, value);
  }
  add("aws:RequestedRegion", spec.region);
  add("ec2:CreateAction", "RunInstances");
  add("elasticfilesystem:CreateAction", "CreateFileSystem");
  add("iam:AWSServiceName", "fsx.amazonaws.com");
  add("iam:PassedToService", "ec2.amazonaws.com");
  return entries;
}

Strings denied_actions(const Api& api, const Caller& caller, const ClusterSpec& spec) {
  const auto principal = principal_of(api, caller);
  std::map<std::string, std::set<std::string>> by_resource;
  const auto policy = user_policy(caller.account, spec);
  for (const auto& statement : items(policy, "Statement")) {
    auto resource = text(statement, "Resource/0");
    if (resource.starts_with("arn:aws:ec2") || text(statement, "Action/0").starts_with("kms:")) continue;
    if (resource.ends_with("-*")) resource.back() = '0';
    for (const auto& action : texts(statement, "Action")) by_resource[resource].insert(action);
  }
  std::mutex mutex;
  std::set<std::string> denied;
  os::in_parallel(by_resource.size(), [&](std::size_t i) {
    const auto& entry = *std::next(by_resource.begin(), static_cast<std::ptrdiff_t>(i));
    const auto results = all_pages("EvaluationResults", "Marker", [&](const std::string& marker) {
      return api.iam("SimulatePrincipalPolicy",
                     {{"PolicySourceArn", principal},
                      {"ActionNames", entry.second},
                      {"ResourceArns", entry.first == "*" ? Json() : one(entry.first)},
                      {"ContextEntries", context_for(spec)},
                      {"Marker", marker.empty() ? Json() : Json(marker)}});
    });
    const std::scoped_lock lock(mutex);
    for (const auto& result : results) {
      // The simulator cannot judge what hangs on facts that it was not given, nor an organisation's
      // conditions.
      const bool sure = items(result, "MissingContextValues").empty() &&
                        text(result, "OrganizationsDecisionDetail/AllowedByOrganizations") != "false";
      if (text(result, "EvalDecision") != "allowed" && sure) denied.insert(text(result, "EvalActionName"));
    }
  });
  // muster does without these.
  for (const char* optional :
       {"pricing:GetProducts", "ec2:DescribeSpotPriceHistory", "servicequotas:GetServiceQuota",
        "iam:GetInstanceProfile", "iam:GetRole", "iam:SimulatePrincipalPolicy"})
    denied.erase(optional);
  if (!spec.storage.managed) denied.erase("elasticfilesystem:DescribeFileSystems");
  return {denied.begin(), denied.end()};
}

struct Quota {
  std::string_view series;  ///< those that count against it
  const char* on_demand;
  const char* spot;
};

/// Of vCPUs. The last is for all other series.
constexpr std::array quotas{
    Quota{"g gr vt", "L-DB2E81BA", "L-3819A6DF"}, Quota{"p", "L-417A185B", "L-7212CCBC"},
    Quota{"f", "L-74FC7D96", "L-88CF9481"},       Quota{"x", "L-7295265B", "L-E3A00192"},
    Quota{"inf", "L-1945791B", "L-B5D1601B"},     Quota{"trn", "L-2C3B7624", "L-6B0D517C"},
    Quota{"dl", "L-6E869C2A", "L-85EED4F7"},      Quota{"hpc", "L-F7808C92", "L-F7808C92"},
    Quota{"u", "L-43DA4232", "L-43DA4232"},       Quota{"", "L-1216C47A", "L-34B43A08"}};

std::string quota_code(const Group& group) {
  const auto series = group.type.substr(0, group.type.find_first_of("0123456789-"));
  const auto* quota = std::find_if(quotas.begin(), quotas.end() - 1, [&](const Quota& each) {
    return std::ranges::contains(split(each.series, " "), series);
  });
  return group.spot ? quota->spot : quota->on_demand;
}

struct Need {
  std::string service;
  std::string code;
  std::string of;  ///< "CPUs for group a"
  std::int64_t least = 0;
  std::int64_t most = 0;
};

Finding check_quota(const Api& api, const Need& need) {
  Json quota;
  try {
    quota =
        api.briefly().quotas("GetServiceQuota", {{"ServiceCode", need.service}, {"QuotaCode", need.code}});
  } catch (const Failure& failure) {
    return {"quota", Level::warning,
            fmt::format("the quota of {} could not be checked: {}", need.of, failure.what()), ""};
  }
  const auto limit = number(quota, "Quota/Value");
  const auto message =
      fmt::format("this account may have {} {} in {}, and the cluster needs {}", limit, need.of, api.region,
                  need.least == need.most ? std::to_string(need.most)
                                          : fmt::format("from {} to {}", need.least, need.most));
  if (limit >= need.most) return {"quota", Level::ok, message, ""};
  return {
      "quota", limit < need.least ? Level::error : Level::warning, message,
      fmt::format("Ask for more at "
                  "https://{0}.console.aws.amazon.com/servicequotas/home/services/{1}/quotas/{2} or with:\n"
                  "  aws service-quotas request-service-quota-increase --region {0} --service-code {1} "
                  "--quota-code {2} --desired-value {3}\n"
                  "If AWS asks why: \"Please raise '{4}' in {0} from {5} to {3}, for a Slurm cluster that "
                  "runs research batch jobs and "
                  "starts instances only while jobs need them.\"",
                  api.region, need.service, need.code, need.most, text(quota, "Quota/QuotaName"), limit)};
}

}  // namespace

Caller who_am_i(const Api& api) {
  const auto identity = api.sts("GetCallerIdentity");
  const auto arn = text(identity, "Arn");
  const auto parts = split(split(arn, ":").back(), "/");
  // People who share a role are told apart by their sessions' names, unless a tool has made that up from the
  // time.
  const auto session = parts.back();
  const auto digits = std::ranges::count_if(session, [](unsigned char c) { return std::isdigit(c) != 0; });
  const bool made_up = parts[0] == "assumed-role" && digits >= 10 && !session.contains('@');
  const auto user = made_up ? parts.at(1) : session;
  return {text(identity, "Account"), arn, os::environment("MUSTER_OWNER").value_or(std::string(user))};
}

Finding check_permissions(const Api& api, const Caller& caller, const ClusterSpec& spec) {
  Strings denied;
  try {
    if (!caller.arn.ends_with(":root")) denied = denied_actions(api.briefly(), caller, spec);
  } catch (const Failure& failure) {
    // The usual case is a power user, who may do all but IAM.
    const bool may_use_iam = !spec.head_role.empty() || tolerating({Sort::denied}, [&] {
      tolerating({Sort::absent},
                 [&] { api.iam("GetInstanceProfile", {{"InstanceProfileName", "muster-check"}}); });
    });
    if (may_use_iam)
      return {"permissions", Level::warning,
              fmt::format("your permissions could not be checked: {}", failure.what()), ""};
    denied = {"iam:CreateRole"};
  }
  if (denied.empty()) return {"permissions", Level::ok, "you may do all that this cluster needs", ""};
  return {"permissions", Level::error, fmt::format("{} is not allowed {}", caller.arn, listed(denied)),
          "`muster doctor --provider aws` prints the policy to ask your administrator for, and the roles "
          "that they can make in your place."};
}

std::vector<Finding> check_quotas(const Api& api, const ClusterSpec& spec, bool needs_vpc) {
  struct Draw {
    Strings groups;
    std::int64_t always = 0, one_node = 0, most = 0;
  };
  std::map<std::string, Draw> draws;
  auto groups = spec.groups;
  groups.append_range(spec.standing_groups());
  groups.push_back(spec.head);
  groups.back().min = groups.back().max = 1;
  for (const auto& group : groups) {
    if (group.max == 0) continue;
    auto& draw = draws[quota_code(group)];
    const auto type = group.spot ? "spot " + group.type : group.type;
    if (!std::ranges::contains(draw.groups, type)) draw.groups.push_back(type);
    draw.always += std::int64_t{group.cpus} * group.min;
    draw.most += std::int64_t{group.cpus} * group.max;
    if (group.min == 0 && !group.or_on_demand && (draw.one_node == 0 || group.cpus < draw.one_node))
      draw.one_node = group.cpus;
  }
  std::vector<Need> needs;
  needs.reserve(draws.size() + 1);
  for (const auto& [code, draw] : draws)
    needs.push_back(
        {"ec2", code, "CPUs of " + listed(draw.groups, 3), draw.always + draw.one_node, draw.most});
  std::vector<Finding> findings(needs.size() + (needs_vpc ? 1 : 0));
  os::in_parallel(findings.size(), [&](std::size_t i) {
    const auto vpcs = [&] { return std::ssize(api.ec2_all("DescribeVpcs", {}, "vpcSet")) + 1; };
    const auto count = i < needs.size() ? 0 : vpcs();
    findings[i] = check_quota(
        api, i < needs.size() ? needs[i] : Need{"vpc", "L-F678F1CE", "networks (VPCs)", count, count});
  });
  return findings;
}

}  // namespace muster::aws
