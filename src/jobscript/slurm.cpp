#include <fmt/format.h>

#include <algorithm>

#include "jobscript/dialects.h"
#include "jobscript/options.h"

namespace muster::jobscript {
namespace {

Duration slurm_time(std::string_view text) {
  if (among(lower(text), "unlimited infinite -1")) return 0s;
  constexpr auto form = "minutes, minutes:seconds, hours:minutes:seconds or days-hours[:minutes[:seconds]]";
  const auto [days, rest] = cut(text, '-');
  const bool has_days = contains(text, "-");
  const auto fields = std::min<std::size_t>(split(has_days ? rest : text, ":").size(), 3);
  std::vector<Duration> units{1h, 1min, 1s};
  if (!has_days && fields < 3) units = {1min, 1s};
  units.resize(fields);
  // Slurm keeps whole minutes.
  return std::chrono::ceil<std::chrono::minutes>(
      has_days ? time_of(days, {24h}, form) + time_of(rest, units, form) : time_of(text, units, form));
}

class SlurmReader {
 public:
  explicit SlurmReader(Draft& draft) : draft_(draft), request_(draft.request) {}

  void read() {
    request_.inherits_all = true;
    apply_directives(draft_, rules(), [&](std::string_view name) {
      option_ = name;
      if (request_.own_lines.empty() || request_.own_lines.back().line != draft_.source.line)
        request_.own_lines.push_back({.line = draft_.source.line});
    });
    draft_.at(shape_source_, [&] { work_out_shape(); });
    draft_.at({}, [&] { name_files(); });
    draft_.run_script();
  }

 private:
  using Action = std::function<void(const std::string&)>;

  void keep(const std::string& value) {
    const bool equals = option_.starts_with("--") && !value.empty();
    request_.own_lines.back().words.push_back(fmt::format("{}{}{}", option_, equals ? "=" : "", value));
  }

  /// Slurm gets the option as it was written.
  Rule kept(std::string_view names, int takes, Action action = {}) {
    return {names, takes, [this, takes, read = std::move(action)](const std::string& value) {
              if (takes > 0 && value.empty() && !read) return draft_.set_aside("it has no value");
              if (takes > 0 && value.empty())
                throw input_error("its value is missing", "Give it one, or remove it.");
              if (read) read(value);
              draft_.check_filled(value);
              keep(value);
            }};
  }

  Rule count(std::string_view names, int& number) {
    return kept(names, 1, [this, &number](const std::string& value) {
      number = count_of(value);
      shape_source_ = draft_.source;
    });
  }

  Rule memory(std::string_view name, std::optional<Bytes>& size) {
    return {name, 1, [this, &size](const std::string& value) {
              const auto megabytes = divided_up(size_of(value, mebibyte), mebibyte);
              size = megabytes * mebibyte;
              if ((node_memory_ ? 1 : 0) + (cpu_memory_ ? 1 : 0) + (gpu_memory_ ? 1 : 0) > 1)
                throw input_error("--mem, --mem-per-cpu and --mem-per-gpu exclude one another", "Keep one.");
              keep(fmt::format("{}M", megabytes));
            }};
  }

  /// "[model:]count"
  int gpu_count(std::string_view text) {
    const auto [model, number] = cut(text, ':');
    shape_source_ = draft_.source;
    // A model's name has a letter. Some start with digits, as 2080ti and 1g.5gb do.
    const bool numeric = model.find_first_not_of("0123456789.+-x") == std::string_view::npos;
    if ((numeric && !contains(text, ":")) || text.find_first_of("${<") == 0 || contains(text, "GPUS"))
      return count_of(text, 0);
    draft_.note(fmt::format("the GPU model {} is set aside: a group or a machine type chooses that",
                            in_quotes(model)));
    return contains(text, ":") ? count_of(number, 0) : 1;
  }

  Rule gpus(std::string_view names, int& number) {
    return {names, 1, [this, &number](const std::string& value) {
              number = 0;
              for (const auto part : split(value, ",")) number = times(number + gpu_count(part), 1);
              says_gpus_ = true;
              if (number > 0) keep(std::to_string(number));
            }};
  }

  void read_devices(const std::string& list) {
    device_gpus_ = 0;
    for (const auto& device : pieces(list, ",")) {
      const auto [kind, rest] = cut(device, ':');
      if (kind == "gpu") {
        device_gpus_ = times(device_gpus_ + (rest.empty() ? 1 : gpu_count(rest)), 1);
        says_gpus_ = true;
      } else if (among(kind, "mps shard") || contains(lower(kind), "gpu")) {
        Draft::cannot_honour("GPUs are given whole, and only by that name", "Write --gres=gpu:COUNT.");
      } else if (kind != "none") {
        draft_.set_aside(fmt::format("{} is another site's resource", in_quotes(kind)));
      }
    }
    if (device_gpus_ > 0) keep(fmt::format("gpu:{}", device_gpus_));
  }

  void read_partitions(const std::string& list) {
    Strings known;
    for (const auto& name : pieces(list, ",")) {
      if (name == "all" || std::ranges::contains(draft_.setting.choices.groups, name)) {
        known.push_back(name);
      } else {
        draft_.set_aside(fmt::format("no group is called {}", in_quotes(name)));
      }
    }
    if (known.size() == 1 && known[0] != "all") draft_.want_queue(known[0]);
    if (!known.empty()) keep(fmt::format("{}", fmt::join(known, ",")));
  }

  void read_constraint(const std::string& text) {
    if (text.find_first_of("|[(*") != std::string::npos) {
      auto words = pieces(text, "|&,[]()*");
      const auto unknown = std::erase_if(words, [&](const auto& word) {
        return !is_digits(word) && !word.starts_with("arch=") && !draft_.has_feature(word);
      });
      if (unknown == 0) return keep(text);
      draft_.set_aside("it names features that no group has");
      if (text.find_first_of("&,[(*") == std::string::npos && !words.empty())
        keep(fmt::format("{}", fmt::join(words, "|")));
      return;
    }
    Strings known;
    for (const auto& word : pieces(text, "&,")) {
      if (draft_.want(word)) known.push_back(draft_.has_feature(word) ? word : "arch=" + request_.needs.arch);
    }
    if (!known.empty()) keep(fmt::format("{}", fmt::join(known, "&")));
  }

  void read_hosts(const std::string& list) {
    const auto ours = [&](const std::string& host) {
      return is_digits(host.substr(0, 1)) ||
             std::ranges::any_of(draft_.setting.choices.groups,
                                 [&](const auto& group) { return host.starts_with(group + "-"); });
    };
    if (!list.empty() && std::ranges::all_of(pieces(list, ","), ours)) return keep(list);
    draft_.set_aside(other_hosts);
  }

  void read_dependencies(const std::string& text) {
    using enum Dependency::Until;
    static const std::map<std::string_view, Dependency::Until> kinds{{"after", started},
                                                                     {"afterok", succeeded},
                                                                     {"afternotok", failed},
                                                                     {"afterany", ended},
                                                                     {"aftercorr", same_task_succeeded}};
    request_.dependencies.clear();
    request_.any_dependency = contains(text, "?");
    for (const auto& condition : pieces(text, ",?")) {
      if (condition == "singleton") continue;
      const auto full = contains(condition, ":") ? condition : "afterany:" + condition;
      const auto [kind, jobs] = cut(full, ':');
      if (!kinds.contains(kind)) not_valid(condition, "a dependency such as afterok:12");
      for (const auto job : split(jobs, ":")) {
        if (!is_digits(job.substr(0, job.find_first_of("_+")))) not_valid(job, "a job's id");
        request_.dependencies.push_back({kinds.at(kind), std::string(cut(job, '+').first)});
      }
    }
  }

  void read_mail_events(const std::string& list) {
    const auto events = pieces(lower(list), ",");
    for (const auto& event : events) {
      if (!among(event,
                 "none begin end fail requeue all invalid_depend stage_out time_limit time_limit_90 "
                 "time_limit_80 time_limit_50 array_tasks"))
        not_valid(event, "an event such as BEGIN, END, FAIL or ALL");
    }
    const auto has = [&](const char* event) {
      return std::ranges::contains(events, event) || std::ranges::contains(events, "all");
    };
    request_.mail = {request_.mail.to, has("begin"), has("end"), has("fail")};
  }

  Rules rules() {
    auto& needs = request_.needs;
    const auto text = [](std::string& place) {
      return [&place](const std::string& value) { place = value; };
    };
    const auto renamed = [this](std::string_view name, const Rule& rule) -> Action {
      return [this, name, apply = rule.apply](const std::string& value) {
        draft_.note(fmt::format("taken as {}", name));
        option_ = name;
        apply(value);
      };
    };
    const auto tasks = count("-n --ntasks", tasks_);
    const auto folder = kept("-D --chdir", 1, text(draft_.invocation().folder));
    return {
        kept("-N --nodes", 1,
             [&](const auto& value) {
               const auto [least, most] = cut(value, '-');
               needs.nodes = count_of(least);
               needs.max_nodes = contains(value, "-") ? count_of(most, *needs.nodes) : needs.nodes;
               shape_source_ = draft_.source;
             }),
        tasks,
        {"--tasks", 1, renamed("--ntasks", tasks)},
        count("--ntasks-per-node --tasks-per-node", needs.processes_a_node),
        count("-c --cpus-per-task", task_cpus_),
        count("--mincpus", least_cpus_),
        count("--cpus-per-gpu", gpu_cpus_),
        count("--ntasks-per-gpu", gpu_tasks_),
        memory("--mem", node_memory_),
        memory("--mem-per-cpu", cpu_memory_),
        memory("--mem-per-gpu", gpu_memory_),
        gpus("-G --gpus", needs.gpus),
        gpus("--gpus-per-node", node_gpus_),
        gpus("--gpus-per-task", task_gpus_),
        {"--gres", 1, [&](const auto& value) { read_devices(value); }},
        kept("--exclusive", Rule::joined_only, [&](const auto& value) { needs.whole_nodes = value.empty(); }),
        kept("-t --time", 1, [&](const auto& value) { draft_.set_time_limit(slurm_time(value)); }),
        kept("--time-min", 1, slurm_time),
        kept("-a --array", 1,
             [&](const auto& value) {
               request_.throttle = 0;
               draft_.set_array(value, 0);
             }),
        kept("-d --dependency", 1, [&](const auto& value) { read_dependencies(value); }),
        kept("-J --job-name", 1, [&](const auto& value) { draft_.set_name(value); }),
        kept("-o --output", 1, text(draft_.invocation().output.path)),
        kept("-e --error", 1, text(draft_.invocation().errors.path)),
        kept("-i --input", 1, text(draft_.invocation().input)),
        kept("--open-mode", 1,
             [&](const auto& value) {
               draft_.invocation().output.replaces = draft_.invocation().errors.replaces =
                   lower(value).starts_with('t');
             }),
        folder,
        {"--workdir", 1, renamed("--chdir", folder)},
        kept("-H --hold", 0, [&](const auto&) { request_.held = true; }),
        kept("--requeue --no-requeue", 0,
             [&](const auto&) { request_.restartable = option_ == "--requeue"; }),
        kept("--mail-type", 1, [&](const auto& value) { read_mail_events(value); }),
        {"--mail-user", 1,
         [&](const auto& value) {
           request_.mail.to = pieces(value, ",");
           kept("", 1).apply(value);
         }},
        {"-p --partition", 1, [&](const auto& value) { read_partitions(value); }},
        {"-C --constraint", 1, [&](const auto& value) { read_constraint(value); }},
        {"-w --nodelist -x --exclude", 1, [&](const auto& value) { read_hosts(value); }},
        kept("-b --begin --comment --deadline -m --distribution --export --export-file --gpu-bind "
             "--gres-flags "
             "--hint --kill-on-invalid-dep --mem-bind --ntasks-per-core --signal --threads-per-core --tmp "
             "--wait-all-nodes",
             1),
        kept("-O --overcommit", 0, [&](const auto&) { overcommits_ = true; }),
        kept("-s --oversubscribe --spread-job --use-min-nodes --ignore-pbs", 0),
        kept("-k --no-kill --nice --propagate", Rule::joined_only),
        aside(draft_, "-A --account -q --qos --wckey --mcs-label", 1, no_accounts),
        aside(draft_, "--priority", 1, no_priorities),
        aside(draft_, "-M --clusters --cluster --cluster-constraint -F --nodefile --batch --prefer", 1,
              other_hosts),
        aside(draft_,
              "-L --licenses --reservation --network --switches --acctg-freq --profile --power --cpu-freq "
              "--gpu-freq --delay-boot -S --core-spec --thread-spec --extra --segment",
              1, other_site),
        aside(draft_, "--contiguous --reboot --share", 0, other_site),
        aside(draft_, "--get-user-env", Rule::joined_only, "the job gets the submitter's variables"),
        aside(draft_,
              "--sockets-per-node --cores-per-socket --ntasks-per-socket -B --extra-node-info --cpu-bind "
              "--cpu_bind --mem_bind",
              1, "it describes another cluster's processors"),
        aside(draft_, "-W --wait --parsable -Q --quiet -v --verbose", 0, "it only changes what sbatch shows"),
        refused("--wrap", 1, "the script is the job"),
        refused("--test-only", 0, "`muster inspect` is what shows a job without running it"),
        refused("--uid --gid", 1, "a job runs as whoever submits it"),
        refused("--container --container-image", 1, "nodes start no containers by themselves",
                "Start the container from the script."),
        refused("--bb --bbf", 1, "there are no burst buffers", use_staging),
        refused("--gpus-per-socket --tres-per-task", 1, "it cannot be counted here",
                "Use --gpus-per-node, --gpus-per-task and --cpus-per-task."),
        refused("hetjob packjob", 0, "muster gives all nodes of a job one shape",
                "Submit it with `muster exec -- sbatch`."),
    };
  }

  void work_out_shape() {
    auto& needs = request_.needs;
    auto& totals = request_.totals;
    const int a_node = needs.processes_a_node;
    if (tasks_ > 0 && needs.nodes > tasks_) {
      draft_.note(fmt::format("Slurm gives {} no more nodes than that", counted(tasks_, "task")));
      needs.nodes = needs.max_nodes = tasks_;
    }
    if (tasks_ > 0 && a_node > 0 && needs.max_nodes && divided_up(tasks_, a_node) > *needs.max_nodes) {
      throw input_error(fmt::format("{} do not fit on {} at {} a node", counted(tasks_, "task"),
                                    counted(*needs.max_nodes, "node"), a_node));
    }
    node_gpus_ = std::max(node_gpus_, device_gpus_);
    const std::int64_t for_tasks = a_node > 0 ? divided_up(tasks_, a_node) : 1;
    const std::int64_t for_devices = node_gpus_ > 0 ? divided_up(needs.gpus, node_gpus_) : 1;
    const auto nodes = std::max({std::int64_t{needs.nodes.value_or(1)}, for_tasks, for_devices});
    if (node_gpus_ > 0 && needs.gpus == 0) needs.gpus = times(nodes, node_gpus_);
    needs.gpus_a_node = node_gpus_;
    needs.processes = tasks_ > 0                         ? tasks_
                      : gpu_tasks_ > 0 && needs.gpus > 0 ? times(needs.gpus, gpu_tasks_)
                      : a_node == 0 && task_gpus_ > 0 && needs.gpus > 0
                          ? static_cast<int>(divided_up(needs.gpus, task_gpus_))
                          : times(nodes, std::max(a_node, 1));
    if (needs.gpus == 0) needs.gpus = times(needs.processes, task_gpus_);
    if (needs.gpus == 0 && gpu_tasks_ > 0)
      needs.gpus = static_cast<int>(divided_up(needs.processes, gpu_tasks_));
    if (overcommits_) needs.processes = static_cast<int>(nodes);
    if (overcommits_) needs.processes_a_node = std::min(a_node, 1);

    const int cpus = std::max({times(needs.processes, std::max(task_cpus_, 1)), times(needs.gpus, gpu_cpus_),
                               times(nodes, least_cpus_)});
    needs.cpus_a_process = static_cast<int>(divided_up(cpus, needs.processes));
    totals.nodes = needs.nodes;
    if (tasks_ + a_node + task_cpus_ + least_cpus_ + gpu_cpus_ + gpu_tasks_ > 0) totals.cpus = cpus;
    if (says_gpus_ || needs.gpus > 0) totals.gpus = needs.gpus;

    needs.whole_nodes |= node_memory_ == 0;
    needs.memory_a_node = node_memory_.value_or(0);
    needs.memory_a_cpu = cpu_memory_.value_or(0);
    const auto for_gpus = size_times(gpu_memory_.value_or(0), needs.gpus);
    const auto all = size_times(needs.memory_a_node, nodes) + size_times(needs.memory_a_cpu, cpus) + for_gpus;
    if (for_gpus > 0) needs.memory_a_cpu = divided_up(for_gpus, cpus);
    if (all > 0) totals.memory = all;
  }

  void name_files() {
    auto& invocation = draft_.invocation();
    const bool array = !request_.array.empty();
    if (invocation.output.path.empty()) invocation.output.path = array ? "slurm-%A_%a.out" : "slurm-%j.out";
    invocation.joined = invocation.errors.path.empty();
    const std::map<std::string, Pattern> meanings{{"%%", "%"},
                                                  {"%A", blank(Blank::job)},
                                                  {"%j", blank(Blank::job)},
                                                  {"%J", blank(Blank::job)},
                                                  {"%a", blank(Blank::task)},
                                                  {"%u", blank(Blank::user)},
                                                  {"%N", blank(Blank::host)},
                                                  {"%x", request_.name}};
    for (auto* stream : {&invocation.output, &invocation.errors})
      stream->path = under(invocation.folder, with_blanks(stream->path, meanings));
  }

  Draft& draft_;
  JobRequest& request_;
  std::string_view option_;
  Source shape_source_;
  int tasks_ = 0, task_cpus_ = 0, least_cpus_ = 0, gpu_cpus_ = 0, gpu_tasks_ = 0, node_gpus_ = 0,
      device_gpus_ = 0, task_gpus_ = 0;
  bool says_gpus_ = false, overcommits_ = false;
  std::optional<Bytes> node_memory_, cpu_memory_, gpu_memory_;
};

}  // namespace

void read_slurm(Draft& draft) { SlurmReader(draft).read(); }

}  // namespace muster::jobscript
