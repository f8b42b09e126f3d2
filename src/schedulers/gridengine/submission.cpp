#include "schedulers/gridengine/submission.h"

#include <fmt/format.h>

#include <algorithm>

#include "embedded/gridengine.h"
#include "jobscript/dialects.h"
#include "model/staging.h"
#include "schedulers/gridengine/paths.h"
#include "schedulers/gridengine/placement.h"
#include "schedulers/gridengine/ticket.h"
#include "schedulers/shared/submitter.h"
#include "schedulers/shared/wrapper.h"

namespace muster::gridengine {
namespace {

Error beyond_gridengine(std::string_view what) {
  return input_error(fmt::format("this job would go to Grid Engine, which cannot honour {}", what),
                     "Leave that out, or give a group 'scheduler: slurm' and run `muster up`.");
}

/// The ticket has the real one.
std::string acceptable_name(std::string name) {
  const auto unfit = [](unsigned char c) {
    return std::isalnum(c) == 0 && !std::string_view("._-+").contains(static_cast<char>(c));
  };
  std::ranges::replace_if(name, unfit, '_');
  const bool reserved = std::ranges::contains(Strings{"none", "all", "template"}, lower(name));
  return std::isalpha(static_cast<unsigned char>(name[0])) == 0 || reserved ? "_" + name : name;
}

/// Slurm reads its own scripts and options, so muster has left those two things undone.
void adopt_slurm_script(Submission& submission, const std::vector<Group>& groups) {
  auto& request = submission.request;
  const jobscript::Setting setting{
      .file = request.name, .arguments = submission.arguments, .choices = jobscript::choices_in(groups)};
  request =
      jobscript::read_as(Dialect::slurm, jobscript::Script(submission.script), setting, submission.options);
  // A script may name another site's partition. A command line means one of this cluster's.
  for (const auto& note : request.notes) {
    if (note.line == 0 && note.text.contains("no group")) throw input_error(note.text);
  }
  for (const auto& line : request.own_lines) {
    for (const auto& word : line.words) {
      for (const auto* option : {"-b", "--begin", "--deadline", "--export=", "--export-file", "--signal",
                                 "-w", "--nodelist", "-x", "--exclude="}) {
        if (word.starts_with(option) && word != "--export=ALL") throw beyond_gridengine(in_quotes(word));
      }
      if (word.contains("singleton") && (word.starts_with("-d") || word.starts_with("--dependency")))
        request.dependencies.push_back({Dependency::Until::ended, acceptable_name(request.name), true});
    }
  }
  auto& variables = request.invocations.front().variables;
  // Not SLURM_JOBID or SLURM_NODELIST: with those, Open MPI would look for Slurm.
  variables.append_range(
      std::vector<Assignment>{{"SLURM_JOB_ID", blank(Blank::job)},
                              {"SLURM_JOB_NAME", request.name},
                              {"SLURM_JOB_NUM_NODES", blank(Blank::node_count)},
                              {"SLURM_NNODES", blank(Blank::node_count)},
                              {"SLURM_NTASKS", blank(Blank::process_count)},
                              {"SLURM_CPUS_PER_TASK", std::to_string(request.needs.cpus_a_process)},
                              {"SLURM_SUBMIT_DIR", blank(Blank::submit_folder)},
                              {"SLURM_RESTART_COUNT", blank(Blank::restarted)}});
  if (!request.array.empty()) {
    variables.append_range(
        std::vector<Assignment>{{"SLURM_ARRAY_JOB_ID", blank(Blank::job)},
                                {"SLURM_ARRAY_TASK_ID", blank(Blank::task)},
                                {"SLURM_ARRAY_TASK_COUNT", std::to_string(request.tasks)}});
  }
}

/// Grid Engine takes one range.
std::optional<IndexRange> only_range(const JobRequest& request) {
  std::set<int> all;
  for (const auto& range : request.array) {
    for (int index = range.first; index <= range.last; index += range.step) all.insert(index);
  }
  if (all.empty()) return std::nullopt;
  const std::vector indices(all.begin(), all.end());
  if (compress_tasks(indices, 0).contains(','))
    throw beyond_gridengine("an array whose indices are not evenly spaced");
  return IndexRange{indices.front(), indices.back(), indices.size() > 1 ? indices[1] - indices[0] : 1};
}

Ticket ticket_for(const Submission& submission, int shift) {
  const auto& request = submission.request;
  const auto transfers = read_transfers(submission.script);
  Ticket ticket{.shift = shift,
                .name = request.name,
                .throttle = request.throttle,
                .held = request.held,
                .restartable = request.restartable.value_or(true),
                .time_limit = request.time_limit,
                .has_input = std::ranges::any_of(transfers, &Transfer::inward)};
  ticket.mail = request.mail;
  for (const auto line : lines(submission.script)) {
    if (!transfers.empty() && line.contains("#MUSTER")) ticket.staging += fmt::format("{}\n", line);
  }
  return ticket;
}

Strings qsub_options(const Demand& demand, const Ticket& ticket, const std::optional<IndexRange>& range) {
  auto resources = fmt::format("group={}", fmt::join(demand.groups, "|"));
  if (demand.memory > 0) resources += fmt::format(",memory={}", demand.memory);
  if (demand.exclusive) resources += ",exclusive=true";
  if (ticket.time_limit)
    resources += fmt::format(",h_rt={}", std::max<Duration>(*ticket.time_limit, 1s) / 1s);
  Strings options{"-N",
                  acceptable_name(ticket.name),
                  "-l",
                  resources,
                  "-r",
                  ticket.restartable ? "y" : "n",
                  "-pe",
                  demand.spreads ? "mpi" : "smp",
                  std::to_string(demand.slots)};
  if (range) {
    options.append_range(Strings{
        "-t", fmt::format("{}-{}:{}", range->first + ticket.shift, range->last + ticket.shift, range->step)});
    if (ticket.throttle > 0) options.append_range(Strings{"-tc", std::to_string(ticket.throttle)});
  }
  if (ticket.held || ticket.has_input) options.emplace_back("-h");
  return options;
}

}  // namespace

std::string submit_script(Submission submission, const std::vector<Group>& groups, bool choose) {
  const auto& request = submission.request;
  if (request.dialect == Dialect::slurm) {
    adopt_slurm_script(submission, groups);
  } else if (!submission.options.empty()) {
    throw input_error(
        "this job would go to Grid Engine, which takes sbatch's options only with a Slurm script",
        "Write them as the script's own directives.");
  }
  if (request.any_dependency) throw beyond_gridengine("a choice between dependencies");
  const auto range = only_range(request);
  const auto ticket = ticket_for(submission, range && range->first == 0 ? 1 : 0);
  const auto demand = demand_for(request.needs, groups, choose, os::own_architecture());
  const auto prelude = render_script(embedded::prelude_sh,
                                     {{"shift", std::to_string(ticket.shift)},
                                      {"processes", std::to_string(request.needs.processes)},
                                      {"processes_a_node", std::to_string(request.needs.processes_a_node)},
                                      {"dialect", name_of(request.dialect)},
                                      {"tickets", paths::tickets}});
  const auto enqueue =
      render(embedded::enqueue_sh, {{"options", schedulers::as_words(qsub_options(demand, ticket, range))},
                                    {"ticket", schedulers::as_words(ticket_fields(ticket))},
                                    {"root", paths::root()},
                                    {"programs", paths::programs()},
                                    {"tickets", paths::tickets},
                                    {"dialect", name_of(request.dialect)},
                                    {"waits", submission.waits ? "true" : "false"}});
  return schedulers::submitter(enqueue, schedulers::steps_for(request),
                               schedulers::wrapper(submission, prelude));
}

}  // namespace muster::gridengine
