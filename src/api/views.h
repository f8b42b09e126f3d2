#pragma once

#include "api/live.h"
#include "base/json.h"
#include "control/controller.h"
#include "control/gauges.h"

/// The JSON that the API answers with, and that `--json` prints.
namespace muster::api {

Json status_view(control::Cluster& cluster, const control::NodeReconciler::Outcome& last_pass);
/// What Live keeps.
Picture live_view(control::Cluster& cluster, const control::NodeReconciler::Outcome& last_pass,
                  control::Gauges& gauges);
Json census_view(const std::vector<Census>& changes, Time from, Duration step, int steps);
Json person_view(const Roster& roster, const std::string& user, Time now);
std::string key_id(const std::string& key);
Json jobs_view(const std::vector<Job>& jobs);
Json counts_view(const std::map<JobState, int>& counts);

}  // namespace muster::api
