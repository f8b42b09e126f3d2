#include <fmt/format.h>

#include <algorithm>

#include "jobscript/dialects.h"
#include "jobscript/options.h"

namespace muster::jobscript {
namespace {

/// A unit in lower case is a power of 1000.
Bytes gridengine_size(std::string_view text) {
  if (lower(text) == "infinity") return 0;
  const auto size = size_of(text, 1, text.find_first_of("kmgt") == std::string_view::npos ? 1024 : 1000);
  if (size > 0 && size < 1'000'000)
    not_valid(text, "enough memory for any job, as a number alone is of bytes");
  return size;
}

Duration gridengine_time(std::string_view text) {
  constexpr auto form = "seconds or hours:minutes:seconds";
  if (lower(text) == "infinity") return 0s;
  if (text.size() > 1 && text[0] == '0' && !contains(text, ":"))
    throw input_error(fmt::format("Grid Engine does not read {} as a decimal number", in_quotes(text)),
                      "Write seconds without a leading zero.");
  if (!contains(text, ":")) return time_of(text, {1s}, form);
  auto fields = split(text, ":");
  std::ranges::replace(fields, std::string_view(), std::string_view("0"));
  return time_of(fmt::format("{}", fmt::join(fields, ":")), {1h, 1min, 1s}, form);
}

class GridEngineReader {
 public:
  explicit GridEngineReader(Draft& draft) : draft_(draft), request_(draft.request) {}

  void read() {
    apply_directives(draft_, rules());
    draft_.at(parallel_source_, [&] { work_out_shape(); });
    auto& invocation = draft_.invocation();
    draft_.at(folder_.source,
              [&] { invocation.folder = folder_.text.empty() ? blank(Blank::home) : path_of(folder_.text); });
    draft_.at(input_.source, [&] { invocation.input = path_of(input_.text); });
    draft_.at(output_.source, [&] { invocation.output = stream('o', output_.text); });
    draft_.at(errors_.source, [&] { invocation.errors = stream('e', errors_.text); });
    draft_.run_script(shell_);
    add_variables();
  }

  Rules rules() {
    const auto hold = [this](Dependency::Until until) {
      return [this, until](const std::string& value) { read_holds(value, until); };
    };
    const auto for_qsub = [this](const std::string&) {
      if (draft_.source.line > 0) draft_.set_aside("it counts only on qsub's command line");
    };
    return {
        {"-l", 1, [&](const auto& value) { read_resources(value); }},
        {"-pe", 2, [&](const auto& value) { read_parallel(value); }},
        {"-soft", 0, [&](const auto&) { soft_ = true; }},
        {"-hard", 0, [&](const auto&) { soft_ = false; }},
        {"-N", 1, [&](const auto& value) { draft_.set_name(value); }},
        for_later(draft_, "-o", output_),
        for_later(draft_, "-e", errors_),
        for_later(draft_, "-i", input_),
        for_later(draft_, "-wd", folder_),
        {"-cwd", 0, [&](const auto&) { folder_ = {draft_.source, "."}; }},
        {"-j", 1, [&](const auto& value) { draft_.invocation().joined = yes_or_no(value); }},
        {"-t", 1,
         [&](const auto& value) {
           if (contains(value, ",")) not_valid(value, "one range, such as 1-100:2");
           draft_.set_array(value, 1);
         }},
        {"-tc", 1, [&](const auto& value) { request_.throttle = count_of(value, 0); }},
        {"-hold_jid", 1, hold(Dependency::Until::ended)},
        {"-hold_jid_ad", 1, hold(Dependency::Until::same_task_succeeded)},
        {"-S", 1, [&](const auto& value) { shell_ = pieces(without_host(value), " "); }},
        {"-V", 0, [&](const auto&) { request_.inherits_all = true; }},
        {"-v", 1, [&](const auto& value) { draft_.set_variables(value); }},
        {"-q", 1,
         [&](const auto& value) {
           soft_ ? draft_.set_aside("it is only a wish") : draft_.want_queue(value);
         }},
        {"-M", 1, [&](const auto& value) { request_.mail.to = pieces(value, ","); }},
        {"-m", 1, [&](const auto& value) { draft_.set_mail_events(value); }},
        {"-a", 1, [&](const auto& value) { request_.start = start_time_of(value); }},
        {"-h", 0, [&](const auto&) { request_.held = true; }},
        {"-r", 1, [&](const auto& value) { request_.restartable = yes_or_no(value); }},
        {"-terse", 0, for_qsub},
        {"-sync -b -shell", 1, for_qsub},
        aside(draft_, "-A -P -jc", 1, no_accounts),
        aside(draft_, "-p -js -ot -dl -R -now", 1, no_priorities),
        aside(draft_, "-masterq -masterl", 1, other_hosts),
        aside(draft_, "-ac -dc -sc -ar -c -ckpt -jsv -w -binding -display -pty -mbind", 1, other_site),
        aside(draft_, "-mods -adds", 3, other_site),
        aside(draft_, "-notify", 0, "a job's warning of its end is SIGTERM here"),
        aside(draft_, "-clear", 0, "there are no default requests to clear"),
        refused("-@", 1, "options are not read from other files", "Put them in the script."),
        refused("-C", 1, "directives are told by their usual prefix"),
        refused("-verify", 0, "`muster inspect` is what shows a job without running it"),
    };
  }

 private:
  void read_resources(const std::string& list) {
    for (const auto& item : pieces(list, ", ")) {
      draft_.source.words = "-l " + item;
      const auto [name, value] = cut(item, '=');
      soft_ ? draft_.set_aside("it is only a wish") : read_resource(std::string(name), std::string(value));
    }
  }

  void read_resource(const std::string& name, const std::string& value) {
    if (name == "h_rt" || name == "s_rt") {
      const auto limit = gridengine_time(value);
      if (name == "s_rt") draft_.note("no SIGUSR1 is sent; it is the time limit unless h_rt gives one");
      if (name == "h_rt" || !has_hard_limit_) draft_.set_time_limit(limit);
      has_hard_limit_ |= name == "h_rt";
    } else if (among(
                   name,
                   "h_vmem s_vmem h_data h_rss mem mem_free mf m_mem_free mem_per_core mem_req virtual_free "
                   "vf ram_free rmem tmem memory mfree")) {
      memory_[name] = gridengine_size(value);
      if (!name.ends_with("_vmem")) draft_.note("taken as memory for each slot, which sites differ on");
    } else if (among(name, "gpu gpus ngpus gpu_card cuda")) {
      request_.totals.gpus = request_.needs.gpus =
          value.empty() || lower(value) == "true" ? 1 : count_of(value, 0);
      draft_.note("taken as the GPUs of the whole job, which sites differ on");
    } else if (among(name, "arch a")) {
      draft_.want_arch(value);
    } else if (among(name, "exclusive excl")) {
      request_.needs.whole_nodes = value.empty() || yes_or_no(value);
    } else if (among(name, "walltime nodes select ncpus")) {
      throw input_error("this is PBS's word, which Grid Engine does not have", "Use -l h_rt= and -pe.");
    } else if (draft_.has_feature(name) && (value.empty() || among(lower(value), "1 true"))) {
      draft_.want(name);
    } else {
      draft_.set_aside(name.starts_with("h_") || name.starts_with("s_") ? not_enforced
                       : among(name, "h hostname")                      ? other_hosts
                                                                        : "it is another site's resource");
    }
  }

  void read_parallel(const std::string& value) {
    const auto [name, range] = cut(value, ' ');
    const auto [least, most] = cut(range, '-');
    environment_ = name;
    parallel_source_ = draft_.source;
    request_.totals.cpus = request_.needs.processes = least.empty() && !most.empty() ? 1 : count_of(least);
    if (!most.empty()) count_of(most, request_.needs.processes);
    if (contains(range, "-")) draft_.note("the job gets the fewest slots of that range");
  }

  /// Where slots go is the site's rule for the environment, so its name and the script are all there is to go
  /// by.
  void work_out_shape() {
    auto& needs = request_.needs;
    const auto name = lower(environment_);
    const auto named = [&](std::string_view words) {
      // Not the omp of "compute".
      return std::ranges::any_of(split(words, " "), [&](auto word) {
        return contains(name, word) && (word != "omp" || !contains(name, "comp"));
      });
    };
    const bool spread = named("mpi orte mvapich pvm");
    const bool together = !spread && named("smp omp openmp thread shared shm multicore serial");
    if (together) request_.totals.nodes = 1;
    if (!spread && !name.empty()) {
      const bool runs_mpi =
          !together && (draft_.script.mentions("mpirun") || draft_.script.mentions("mpiexec"));
      if (!runs_mpi) needs.nodes = needs.max_nodes = 1;
      if (!together)
        draft_.note(runs_mpi ? "its slots may be on several nodes, as the script starts MPI"
                             : "its slots are put on one node");
    }
    for (const auto& [resource, size] : memory_) needs.memory_a_cpu = std::max(needs.memory_a_cpu, size);
    if (needs.memory_a_cpu > 0) request_.totals.memory = size_times(needs.memory_a_cpu, needs.processes);
  }

  void read_holds(const std::string& list, Dependency::Until until) {
    if (until != Dependency::Until::ended)
      draft_.note("each task waits for its counterpart to succeed, not only to end");
    draft_.check_filled(list);
    for (const auto& job : pieces(list, ",")) {
      // `qsub -terse` prints an array as 12.1-10:1.
      const auto [number, range] = cut(job, '.');
      const bool is_id =
          is_digits(number) && range.find_first_not_of("0123456789-:") == std::string_view::npos;
      request_.dependencies.push_back({until, is_id ? std::string(number) : job, !is_id});
    }
  }

  static std::string_view without_host(std::string_view path) {
    if (contains(path, ",") && contains(path, ":"))
      Draft::cannot_honour("it differs by another cluster's hosts");
    return path.find(':') < path.find('/') ? path.substr(path.find(':') + 1) : path;
  }

  Pattern task() const { return request_.array.empty() ? "undefined" : blank(Blank::task); }

  Pattern path_of(std::string_view text) {
    auto path = with_blanks(without_host(text), {{"$HOME", blank(Blank::home)},
                                                 {"$USER", blank(Blank::user)},
                                                 {"$JOB_ID", blank(Blank::job)},
                                                 {"$JOB_NAME", request_.name},
                                                 {"$HOSTNAME", blank(Blank::host)},
                                                 {"$TASK_ID", task()}});
    if (path == "~" || path.starts_with("~/")) path.replace(0, 1, blank(Blank::home));
    draft_.check_filled(path);
    return path;
  }

  Stream stream(char letter, const std::string& given) {
    const auto& folder = draft_.invocation().folder;
    const auto usual =
        request_.name + "." + letter + blank(Blank::job) + (request_.array.empty() ? "" : "." + task());
    if (given.empty()) return {.path = under(folder, usual)};
    return {.path = under(folder, path_of(given)), .name_inside = usual};
  }

  /// Not SGE_ROOT or ARC: with those, Open MPI would start its ranks with qrsh.
  void add_variables() {
    const auto range = [&](int IndexRange::* part) {
      return request_.array.empty() ? "undefined" : std::to_string(request_.array[0].*part);
    };
    draft_.add_variables({{"JOB_ID", blank(Blank::job)},
                          {"JOB_NAME", request_.name},
                          {"REQUEST", request_.name},
                          {"JOB_SCRIPT", blank(Blank::script)},
                          {"ENVIRONMENT", "BATCH"},
                          {"QUEUE", "all.q"},
                          {"HOSTNAME", blank(Blank::host)},
                          {"RESTARTED", blank(Blank::restarted)},
                          {"NSLOTS", blank(Blank::process_count)},
                          {"NHOSTS", blank(Blank::node_count)},
                          {"NQUEUES", blank(Blank::node_count)},
                          {"SGE_TASK_ID", task()},
                          {"SGE_TASK_FIRST", range(&IndexRange::first)},
                          {"SGE_TASK_LAST", range(&IndexRange::last)},
                          {"SGE_TASK_STEPSIZE", range(&IndexRange::step)},
                          {"SGE_O_WORKDIR", blank(Blank::submit_folder)},
                          {"SGE_O_HOME", blank(Blank::home)},
                          {"SGE_O_HOST", blank(Blank::submit_host)},
                          {"SGE_O_LOGNAME", blank(Blank::user)},
                          {"SGE_O_PATH", blank(Blank::submit_path)},
                          {"SGE_O_SHELL", "/bin/bash"},
                          {"SGE_CWD_PATH", blank(Blank::folder)},
                          {"SGE_STDOUT_PATH", blank(Blank::output)},
                          {"SGE_STDERR_PATH", blank(Blank::errors)},
                          {"TMPDIR", blank(Blank::scratch)},
                          {"TMP", blank(Blank::scratch)}});
    if (!environment_.empty())
      draft_.add_variables({{"PE", environment_}, {"PE_HOSTFILE", blank(Blank::host_file)}});
  }

  Draft& draft_;
  JobRequest& request_;
  bool soft_ = false, has_hard_limit_ = false;
  Said output_, errors_, input_, folder_;
  std::string environment_;
  Source parallel_source_;
  std::map<std::string, Bytes> memory_;
  Strings shell_;
};

}  // namespace

void read_gridengine(Draft& draft) { GridEngineReader(draft).read(); }

std::optional<int> gridengine_option_takes(std::string_view word) {
  return option_takes<GridEngineReader, Dialect::gridengine>(word);
}

}  // namespace muster::jobscript
