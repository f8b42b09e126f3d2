// Prints the milliseconds that the slowest of several jobs takes to choose among 9,000 types: those of the
// catalog that is named, over all its clouds, and repeated to make up the number.

#include <fmt/format.h>

#include <algorithm>

#include "model/fit.h"
#include "os/file.h"

int main(int argc, char** argv) try {
  using namespace muster;
  constexpr std::size_t wanted = 9000;
  constexpr int rounds = 50;
  const auto text = os::read_file(Strings(argv, argv + argc).at(1));
  std::vector<MachineType> types;
  while (types.size() < wanted) {
    for (const char* cloud : {"aws", "azure", "gcp", "oci"})
      std::ranges::move(parse_catalog(text, "catalog", cloud, "").types, std::back_inserter(types));
  }
  types.resize(wanted);

  Duration slowest{};
  for (const auto& needs :
       {Needs{}, Needs{.processes = 512, .memory_a_cpu = gibibyte}, Needs{.gpus = 1, .at_once = 100}}) {
    const Stopwatch took;
    for (int round = 0; round < rounds; ++round) {
      if (best_machines(needs, default_spec("lab", "aws"), types, "x86_64", 5).empty()) return 1;
    }
    slowest = std::max(slowest, took.elapsed());
  }
  fmt::print("{}\n", static_cast<double>(slowest / 1ms) / rounds);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
