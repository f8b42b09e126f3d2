#include "providers/local/local_provider.h"

#include <fmt/format.h>

#include "model/json.h"
#include "os/http.h"
#include "os/socket.h"
#include "os/watch.h"
#include "ports/sites.h"
#include "providers/local/folder.h"
#include "providers/local/machines.h"

namespace muster::local {
namespace {

Json ask_keeper(const std::string& path, const Json& body = {}) {
  return os::http::call(os::connect_unix(os::Path(layout::run) / keeper_socket),
                        {.method = "POST", .path = path, .body = dump(body)});
}

class LocalProvider : public Provider {
 public:
  Launched launch(const Launch& request) override {
    using Cause = LaunchFailure::Cause;
    std::vector<Machine> machines;
    try {
      machines = ask_keeper("/launch", {{"token", request.token},
                                        {"group", request.group},
                                        {"count", request.count},
                                        {"boot_delay", request.boot_delay},
                                        {"payload", request.payload},
                                        {"at_least", request.at_least}});
    } catch (const Error& error) {
      throw LaunchFailure(
          error.kind() == Error::Kind::unavailable ? Cause::outcome_unknown : Cause::no_capacity,
          error.what());
    }
    if (machines.empty()) {
      throw LaunchFailure(
          Cause::no_capacity,
          fmt::format("this machine is short of memory, or would run more than {} nodes", Machines::limit));
    }
    return {machines};
  }

  std::vector<Machine> list() override { return ask_keeper("/list"); }
  std::map<std::string, Reading> readings() override { return ask_keeper("/readings"); }
  Duration listing_lag() const override { return 0s; }
  void terminate(const Strings& ids) override { ask_keeper("/terminate", ids); }
  std::string console(const std::string& id) override { return ask_keeper("/console", id); }
  std::string head_address() const override { return address_of(head_host); }

  void leave_word(const std::string& note, const std::string& statement) override {
    os::replace_file(os::Path(layout::state) / statement_file, statement);
    os::replace_file(os::Path(layout::state) / note_file, note);
  }

  void watch(std::function<void()> changed) override {
    watch_.emplace(std::vector{os::Path(layout::run) / keeper_bell}, std::move(changed));
  }

 private:
  std::optional<os::Watch> watch_;
};

}  // namespace

std::unique_ptr<Provider> make_provider() { return std::make_unique<LocalProvider>(); }

}  // namespace muster::local
