#include "cli/commands.h"
namespace muster::cli {
int simulate(Context&) { return 1; }
}  // namespace muster::cli
