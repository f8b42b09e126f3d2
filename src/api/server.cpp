#include "api/server.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <semaphore>

#include "api/routes.h"
#include "control/recover.h"
#include "os/socket.h"
#include "ports/sites.h"

namespace muster::api {

void serve(control::Cluster& cluster, const Site& site, const std::string& boot_id,
           std::uint16_t enrolment_port, const SubmitScript& submit_script) {
  // Threads come and go with connections. One arena, trimmed early, gives their memory back.
  ::mallopt(M_ARENA_MAX, 1);
  ::mallopt(M_TRIM_THRESHOLD, 1 << 20);
  spdlog::flush_on(spdlog::level::info);
  spdlog::info("controller of {} starting", site.spec.name);

  control::recover(cluster, site, boot_id);
  const auto users = os::listen_unix(os::Path(layout::run) / layout::api_socket);
  const auto machines = os::listen_tcp(cluster.provider.head_address(), enrolment_port);
  const auto qsubs = os::listen_tcp(cluster.provider.head_address(), layout::qsub_port);
  std::counting_semaphore<> told_to_exit(0);
  control::Controller controller(cluster, [&] { told_to_exit.release(); });

  const auto listen = [&](const os::Fd& listener, auto answer, const std::string& caller) {
    std::thread([&, answer, caller] {
      os::http::serve(listener, [&](const auto& request) {
        return answer({cluster, controller, request, caller, [&] { told_to_exit.release(); }});
      });
    }).detach();
  };
  // Only the owner can reach the Unix socket.
  listen(users, answer_user, site.owner);
  listen(machines, answer_machine, "");
  std::thread([&] {
    const auto answer = [&](const auto& request) { return answer_qsub(request, cluster, submit_script); };
    os::http::serve(qsubs, answer, qsub_limits);
  }).detach();

  told_to_exit.acquire();
  controller.shut_down(true);
  spdlog::info("controller shutting down");
  std::this_thread::sleep_for(10ms);  // for the answer to go out; a client copes without it
  std::_Exit(0);
}

}  // namespace muster::api
