#include "cli/commands.h"
namespace muster::cli {
int inspect(Context&) { return 1; }
}  // namespace muster::cli
