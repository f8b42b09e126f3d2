#include "cli/commands.h"
namespace muster::cli {
int cost(Context&) { return 1; }
}  // namespace muster::cli
