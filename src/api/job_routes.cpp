#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "api/files.h"
#include "api/submission.h"
#include "api/views.h"
#include "control/explain.h"
#include "control/stager.h"

namespace muster::api {
namespace {

/// As find_jobs. Only an administrator may have another's.
std::vector<Job> callers_jobs(const Call& call, const std::string& label, std::int64_t at_most) {
  auto jobs =
      control::find_jobs(call.cluster.store, label, static_cast<int>(std::max<std::int64_t>(at_most, 1)));
  if (!call.caller.admin && jobs[0].owner != call.caller.user)
    throw forbidden(fmt::format("job {} is someone else's", label));
  return jobs;
}

Response queue(const Call& call) {
  call.controller.catch_up_jobs();
  auto jobs = call.cluster.store.ended_jobs(static_cast<int>(call.request.number("ended", 20, most_rows)));
  std::ranges::move(call.cluster.store.open_jobs(), std::back_inserter(jobs));
  std::ranges::sort(jobs, {}, [](const Job& job) { return std::pair(parse_integer(job.batch), job.id); });
  return json_response({{"jobs", jobs_view(jobs)}});
}

Response list_jobs(const Call& call) {
  const auto& request = call.request;
  const JobFilter filter{call.caller.admin ? "" : call.caller.user,
                         named<JobFilter::Show>(request.parameter("show", "all")),
                         std::string(trim(request.parameter("search")))};
  auto& store = call.cluster.store;
  const auto jobs =
      store.jobs(filter, request.number("skip", 0, INT64_MAX), request.number("limit", 100, 1000));
  return json_response({{"total", store.count(filter)}, {"jobs", jobs_view(jobs)}});
}

Response submit(const Call& call) { return json_response(submit_job(call)); }

Response show_job(const Call& call) {
  const auto& label = call.names.at("job");
  auto& store = call.cluster.store;
  // Someone who follows a job asks again and again, and should not make the tracker run without rest.
  if (store.jobs_called(label, 1).empty() || call.patience() == 0s) call.controller.catch_up_jobs();
  const auto counts = [&] {
    return store.count_jobs(
        callers_jobs(call, label, 1)[0].label.ends_with(']') ? std::string(split(label, "_")[0]) : label);
  };
  const auto finished = [](const auto& states) {
    return std::ranges::all_of(states, [](const auto& entry) { return ended(entry.first); });
  };
  const auto before = counts();
  auto now = before;
  store.wait(call.patience(), [&] { return (now = counts()) != before || finished(now); });
  return json_response(
      {{"ended", finished(now)},
       {"counts", counts_view(now)},
       {"jobs", jobs_view(callers_jobs(call, label, call.request.number("limit", 100, most_rows)))}});
}

Response cancel(const Call& call) {
  const auto& label = call.names.at("job");
  call.controller.catch_up_jobs();
  const auto jobs = callers_jobs(call, label, most_rows);
  const bool open = std::ranges::any_of(jobs, [](const Job& job) { return !ended(job.state); });
  // The scheduler would read "12_3,13" as two jobs, of which only the first is known to be the caller's.
  if (label != jobs[0].label && label.find_first_not_of("0123456789_") != std::string::npos &&
      (!label.ends_with(']') || label.find(']') + 1 != label.size() ||
       !split(label, "_").back().starts_with('[')))
    throw input_error(fmt::format("{} is not one job's id", in_quotes(label)));
  if (open) call.cluster.scheduler.cancel(label);
  control::cancel_output(call.cluster.store, label);
  if (open && jobs[0].owner != call.caller.user)
    call.log_deed(fmt::format("cancelled job {} of {}", label, jobs[0].owner));
  return json_response({{"id", label}, {"cancelled", open}});
}

Response job_output(const Call& call) {
  constexpr std::int64_t piece = 256 << 10;
  const auto job = callers_jobs(call, call.names.at("job"), 1)[0];
  const auto& path = call.request.parameter("stream") == "errors" ? job.errors : job.output;
  if (path.empty()) throw not_found("the job writes that to no file");
  const auto file = open_file(call, path);
  const auto from = std::min(
      call.request.number("from", std::max<std::int64_t>(file.size - piece, 0), INT64_MAX), file.size);
  ::lseek(file.fd->get(), from, SEEK_SET);
  auto text = os::read_all(file.fd->get(), piece);
  const auto next = std::to_string(from + std::ssize(text));
  return {.body = std::move(text), .type = "application/octet-stream", .headers = {{"muster-next", next}}};
}

Response why(const Call& call) {
  const auto& subject = call.names.at("subject");
  call.controller.catch_up_jobs();
  const bool job = std::isdigit(static_cast<unsigned char>(subject[0])) != 0;
  if (job) callers_jobs(call, subject, 1);
  const auto answer =
      job ? control::explain_job(call.cluster, subject) : control::explain_node(call.cluster, subject);
  return json_response(
      {{"subject", answer.subject}, {"state", answer.state}, {"why", answer.why}, {"next", answer.next}});
}

}  // namespace

Handlers job_handlers() {
  return {{"GET /queue", queue}, {"list_jobs", list_jobs},   {"submit", submit}, {"show_job", show_job},
          {"cancel", cancel},    {"job_output", job_output}, {"why", why}};
}

}  // namespace muster::api
