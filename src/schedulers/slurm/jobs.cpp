#include "schedulers/slurm/jobs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/error.h"
#include "os/process.h"
#include "schedulers/shared/submitter.h"
#include "schedulers/slurm/hostlist.h"
#include "schedulers/slurm/paths.h"
#include "schedulers/slurm/reports.h"
#include "schedulers/slurm/submit_script.h"

namespace muster::slurm {
namespace {

/// sbatch's complaint, without the lines that only repeat it.
std::string refusal(std::string_view complaint) {
  Strings said;
  for (auto line : lines(complaint)) {
    for (const std::string_view prefix : {"sbatch: ", "error: ", "Batch job submission failed: "}) {
      if (line.starts_with(prefix)) line.remove_prefix(prefix.size());
    }
    if (line.starts_with("no group can") || line.starts_with("the job's ")) return printable(line);
    if (!line.starts_with("Try ")) said.push_back(printable(line));
  }
  return fmt::format("Slurm refused the job: {}", fmt::join(said, "; "));
}

}  // namespace

std::string submit_job(const Submission& submission) {
  const auto result = schedulers::run_submitter(submission, submit_script(submission));
  if (result.status != 0 || !parse_integer(trim(result.out))) throw input_error(refusal(result.err));
  return std::string(trim(result.out));
}

void cancel_job(const std::string& label) { os::output_of({.argv = {"scancel", "--quiet", "--", label}}); }

std::vector<JobReport> read_queue() {
  const auto separator = "~" + os::random_hex(8);
  return parse_queue(
      os::output_of({.argv = {"squeue", "--noheader", "--all", "--Format=" + queue_format(separator)},
                     .env = {"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"}}),
      separator);
}

Scheduler::Endings read_endings(const std::string& cursor) {
  const auto file = os::open(paths::endings(), O_RDWR);
  const auto offset = parse_integer(cursor).value_or(0);
  ::lseek(file.get(), offset, SEEK_SET);
  const auto text = os::read_all(file.get());
  // What is before the cursor has been stored. A hole gives its space back and keeps the offsets.
  if (!text.empty())
    ::fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, offset / mebibyte * mebibyte);
  std::string_view rest = text;
  auto attempts = take_endings(rest);
  return {std::move(attempts), std::to_string(offset + std::ssize(text) - std::ssize(rest))};
}

void restart_job_after(const JobReport& job, Duration delay) {
  // Slurm would wait out its credentials' two minutes. A node that outlived the last attempt accepts the next
  // once that one's credential is from a later second than the revocation.
  // Slurm refuses for a job that no longer fits anywhere, and that one has to wait in any case.
  os::run({.argv = {"scontrol", "update", "JobId=" + job.label,
                    fmt::format("StartTime=now+{}", std::max<Duration>(delay, 2s) / 1s)}});
}

// Both send SIGTERM, and SIGKILL after KillWait. A plain signal would end the job for good.
void requeue_or_cancel(const std::string& key, const char* how) {
  const auto refusal = os::run({.argv = {"scontrol", how, key}}).err;
  if (refusal.contains("batch jobs") || refusal.contains("disabled")) cancel_job(key);
}

void evict_jobs(const Strings& nodes) {
  const auto jobs = os::output_of({.argv = {"squeue", "--noheader", "--all", "--states=R,S", "--format=%A",
                                            "--nodelist=" + compress_hosts(nodes)}});

  for (const auto line : lines(jobs)) requeue_or_cancel(std::string(line), "requeue");
}

void name_starting_jobs(Slots& slots) {
  const auto unnamed = [](const auto& entry) {
    return entry.second.power == Slot::Power::wanted && entry.second.load == Slot::Load::busy &&
           entry.second.job.empty();
  };
  if (std::ranges::none_of(slots, unnamed)) return;
  const auto jobs =
      os::output_of({.argv = {"squeue", "--noheader", "--all", "--states=CF", "--format=%i %N"}});
  for (const auto line : lines(jobs)) {
    const auto words = split(line, " ");
    for (const auto& node : expand_hosts(words.back())) {
      if (const auto slot = slots.find(node); slot != slots.end() && unnamed(*slot))
        slot->second.job = words.front();
    }
  }
}

}  // namespace muster::slurm
