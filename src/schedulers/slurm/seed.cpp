#include "schedulers/slurm/seed.h"

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"
#include "os/file.h"
#include "schedulers/slurm/paths.h"

namespace muster::slurm {
namespace {

/// Slurm's saved state has big-endian numbers, and texts that begin with their size and end with a NUL.
std::string packed(std::uint64_t number, int bytes) {
  std::string result;
  while (bytes-- > 0) result += static_cast<char>(number >> (8 * bytes));
  return result;
}

std::string packed(std::string_view text) {
  return text.empty() ? packed(0, 4) : packed(text.size() + 1, 4) + std::string(text) + '\0';
}

/// It ends with a return code.
std::string packed_list(const Strings& items) {
  return fmt::format("{}{}{}", packed(items.size(), 4), fmt::join(items, ""), packed(0, 4));
}

/// The resources that every Slurm counts, in the order of their fixed numbers.
std::string packed_resources() {
  Strings resources;
  for (const auto type : split("cpu mem energy node billing fs vmem pages", " ")) {
    // Seconds used, count, number, name, type.
    resources.push_back(fmt::format("{}{}{}{}{}", packed(0, 8), packed(0, 8), packed(resources.size() + 1, 4),
                                    packed(type == "fs" ? "disk" : ""), packed(type)));
  }
  return packed_list(resources);
}

}  // namespace

void seed_saved_state(int release) {
  const auto seed = [](std::string_view name, const std::string& content) {
    const auto file = paths::state() / "queue" / name;
    // Slurm falls back on the last but one queue.
    const bool has_older = name == "job_state" && std::filesystem::exists(file.string() + ".old");
    if (os::read_tail(file, 1).empty() && !has_older) os::replace_file(file, content, 0600);
  };
  const auto header = packed(protocol_version(release), 2) + packed(0, 8);  // and the time of saving
  seed("last_tres", header + packed_resources());
  // slurmctld needs these lists, even if they are empty. Without QOS a query can crash it, it would ask for
  // the users at each submission, and without associations it leaves every queued job to the slow backfill.
  constexpr int qos = 1447, users = 1406, associations = 1404;
  auto lists = header;
  for (const int list : {qos, users, associations}) lists += packed(list, 2) + packed_list({});
  seed("assoc_mgr_state", lists);
  // Without a saved queue, slurmctld tells slurmdbd to cancel all jobs, and by the time that arrives there
  // are new ones. After the header: the last job's number, and the time of the last backfill.
  seed("job_state", packed("PROTOCOL_VERSION") + header + packed(0, 4) + packed(0, 8));
  // 24.11 would wait for slurmdbd to give the cluster a number. database.sh tells slurmdbd this one.
  seed("clustername", release < 24 ? "muster" : "muster|2");
}

}  // namespace muster::slurm
