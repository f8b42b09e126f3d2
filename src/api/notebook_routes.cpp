#include <fmt/format.h>
#include <sys/socket.h>

#include <future>

#include "api/files.h"
#include "api/views.h"
#include "jobscript/jobscript.h"
#include "openapi/description.h"
#include "os/socket.h"
#include "software/scripts.h"

namespace muster::api {
namespace {

constexpr std::string_view notebook_name = "jupyterlab";

std::vector<Job> open_notebooks(const Call& call) {
  auto jobs =
      call.cluster.store.jobs({call.caller.user, JobFilter::Show::open, std::string(notebook_name)}, 0, 1000);
  std::erase_if(jobs, [](const Job& job) { return job.name != notebook_name; });
  return jobs;
}

struct NotebookServer {
  std::string address;
  std::uint16_t port;
  std::string token;
};

/// Nothing until it listens. The node is the scheduler's word, so the caller's file can lead nowhere else.
std::optional<NotebookServer> server_of(const Call& call, const Job& job) {
  const auto path = fmt::format("{}/{}", software::notebook_folder, job.label);
  if (job.state != JobState::running || job.nodes.empty() || !entry_at(call, path)) return std::nullopt;
  const auto text = os::read_all(open_file(call, path).fd->get(), 200);
  const auto words = split(trim(text), " ");
  const auto port = parse_integer(words[0]).value_or(0);
  const auto lives = call.cluster.store.lives_of(job.nodes[0], 1);
  if (!text.ends_with('\n') || port < 1024 || port > 65535 || lives.empty()) return std::nullopt;
  return NotebookServer{lives[0].address, static_cast<std::uint16_t>(port), std::string(words.back())};
}

Response list_notebooks(const Call& call) {
  call.controller.catch_up_jobs();
  auto view = Json::array();
  for (const auto& job : open_notebooks(call))
    view.push_back({{"job", jobs_view({job})[0]}, {"ready", server_of(call, job).has_value()}});
  return json_response({{"notebooks", view}});
}

/// For the scheduler.
Strings size_in(const Json& wish) {
  Strings options;
  for (const auto& [key, option] : {std::pair{"cpus", "--cpus-per-task="}, {"gpus", "--gres=gpu:"}}) {
    if (!wish.contains(key)) continue;
    if (!wish[key].is_number_integer() || wish[key] < 1)
      throw input_error(fmt::format("{} must be a whole number, 1 or more", key));
    options.push_back(option + dump(wish[key]));
  }
  if (wish.contains("memory")) {
    const auto memory = parse_bytes(wish.value("memory", ""));
    if (memory < 500 * mebibyte) throw input_error("JupyterLab needs 500M of memory or more");
    options.push_back(fmt::format("--mem={}M", memory / mebibyte));
  }
  if (wish.contains("group")) options.push_back("--partition=" + printable(wish.value("group", "")));
  return options;
}

Response start_notebook(const Call& call) {
  const auto wish = call.body();
  const auto idle = parse_duration(wish.value("idle", "30m"));
  if (idle < 5s || idle > 24h * 7) throw input_error("idle must be from 5 seconds to 7 days");
  const auto root = fmt::format("{}{}/", openapi::notebook_root, call.cluster.store.spec().name);
  Submission submission{.owner = call.caller.user};
  submission.options = size_in(wish);
  submission.options.append_range(
      Strings{"--no-requeue", fmt::format("--output={}/%j.log", software::notebook_folder)});
  submission.script = software::notebook_script(root, idle);
  submission.request = jobscript::read(submission.script, {.file = std::string(notebook_name)});
  for (os::Path folder; const auto& part : os::Path(software::notebook_folder)) {
    folder /= part;
    if (!entry_at(call, folder)) make_folder(call, folder);
  }
  submission.folder = checked_folder(call, "");
  return json_response({{"id", call.cluster.scheduler.submit(submission)}});
}

/// Ends a WebSocket once `check` throws.
std::function<void(int)> while_allowed(std::function<void(int)> converse, std::function<void()> check) {
  return [converse = std::move(converse), check = std::move(check)](int socket) {
    auto over = std::async(std::launch::async, converse, socket);
    try {
      while (over.wait_for(500ms) == std::future_status::timeout) check();
    } catch (const Error&) {
      ::shutdown(socket, SHUT_RDWR);
    }
  };
}

}  // namespace

Response answer_notebook(const Call& call) {
  const auto parts = split(std::string_view(call.request.path).substr(openapi::notebook_root.size()), "/");
  const auto jobs = open_notebooks(call);
  const auto job = std::ranges::find(jobs, parts.size() > 1 ? parts[1] : "", &Job::label);
  if (job == jobs.end()) return json_response(Json::parse(openapi::notebook_gone), 410);
  const auto server = server_of(call, *job);
  if (!server) throw unavailable("JupyterLab is not ready");
  auto request = call.request;
  std::erase_if(request.headers, [](const auto& header) { return header.first.starts_with("muster-"); });
  request.headers["authorization"] = "token " + server->token;
  auto response = os::http::forward(os::connect_tcp(server->address, server->port), request);
  if (response.take_over) response.take_over = while_allowed(response.take_over, call.caller_check());
  return response;
}

Handlers notebook_handlers() {
  return {{"list_notebooks", list_notebooks}, {"start_notebook", start_notebook}};
}

}  // namespace muster::api
