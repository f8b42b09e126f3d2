#include "cli/machines.h"
namespace muster::cli {
Json machines_for(const Context&, const Needs&, std::optional<Duration>, int) { return Json::object(); }
void print_machines(const Json&) {}
}  // namespace muster::cli
