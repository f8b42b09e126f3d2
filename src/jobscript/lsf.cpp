#include <fmt/format.h>

#include <algorithm>

#include "jobscript/dialects.h"
#include "jobscript/options.h"

namespace muster::jobscript {
namespace {

class LsfReader {
 public:
  explicit LsfReader(Draft& draft) : draft_(draft), request_(draft.request) {}

  void read() {
    request_.inherits_all = true;
    apply_directives(draft_, rules());
    draft_.at(shape_source_, [&] { work_out_shape(); });
    auto& invocation = draft_.invocation();
    draft_.at(folder_.source, [&] {
      if (!folder_.text.empty()) invocation.folder = path_of(folder_.text);
    });
    draft_.at(input_.source, [&] { invocation.input = path_of(input_.text); });
    draft_.at(output_.source, [&] { name_file(invocation.output, output_.text, ".out"); });
    draft_.at(errors_.source, [&] { name_file(invocation.errors, errors_.text, ".err"); });
    invocation.joined = errors_.text.empty();
    if (output_.text.empty()) draft_.note("without -o, LSF would mail the output; `muster logs` shows it");
    draft_.run_script();
    add_variables();
  }

 private:
  /// An amount for each task, for each host, or for the job.
  struct Share {
    std::int64_t amount = 0;
    std::string each = "host";
  };

  Rules rules() {
    auto& invocation = draft_.invocation();
    const auto file = [this](Said& place, Stream& stream, bool replaces) {
      return [this, &place, &stream, replaces](const std::string& value) {
        place = {draft_.source, value};
        stream.replaces = replaces;
      };
    };
    return {
        {"-n", 1,
         [&](const auto& value) {
           const auto [least, most] = cut(value, ',');
           slots_ = count_of(least);
           shape_source_ = draft_.source;
           if (contains(value, ",") && count_of(most, slots_) > slots_)
             draft_.note("the job gets the fewest slots of that range");
         }},
        {"-nnodes", 1,
         [&](const auto& value) {
           hosts_ = count_of(value);
           request_.needs.whole_nodes = true;
         }},
        {"-R", 1, [&](const auto& value) { read_requirements(value); }},
        {"-M", 1, [&](const auto& value) { limit_ = memory_of(value, true); }},
        {"-gpu", 1, [&](const auto& value) { read_gpus(value); }},
        {"-x", 0, [&](const auto&) { request_.needs.whole_nodes = true; }},
        {"-W", 1,
         [&](const auto& value) {
           const auto [time, host] = cut(value, '/');
           if (!host.empty()) draft_.note("the time is not scaled by that host's speed");
           draft_.set_time_limit(time_of(
               time, contains(time, ":") ? std::vector<Duration>{1h, 1min} : std::vector<Duration>{1min},
               "[hours:]minutes"));
         }},
        {"-J", 1, [&](const auto& value) { read_name(value); }},
        {"-o", 1, file(output_, invocation.output, false)},
        {"-oo", 1, file(output_, invocation.output, true)},
        {"-e", 1, file(errors_, invocation.errors, false)},
        {"-eo", 1, file(errors_, invocation.errors, true)},
        for_later(draft_, "-i -is", input_),
        for_later(draft_, "-cwd", folder_),
        {"-w", 1, [&](const auto& value) { read_dependencies(value); }},
        {"-ti", 0, [&](const auto&) { request_.ends_if_stranded = true; }},
        {"-env", 1, [&](const auto& value) { read_environment(value); }},
        {"-q", 1, [&](const auto& value) { draft_.want_queue(value); }},
        {"-u", 1, [&](const auto& value) { request_.mail.to = pieces(value, ", "); }},
        {"-B", 0, [&](const auto&) { request_.mail.at_start = true; }},
        {"-N", 0, [&](const auto&) { request_.mail.at_end = request_.mail.at_failure = true; }},
        {"-Ne", 0, [&](const auto&) { request_.mail.at_failure = true; }},
        {"-b", 1, [&](const auto& value) { read_start(value); }},
        {"-H", 0, [&](const auto&) { request_.held = true; }},
        {"-r", 0, [&](const auto&) { request_.restartable = true; }},
        {"-rn", 0, [&](const auto&) { request_.restartable = false; }},
        aside(draft_, "-P -G -g -Lp -sla -Jd", 1, no_accounts),
        aside(draft_, "-sp -We", 1, no_priorities),
        aside(draft_, "-m -clusters -hostfile", 1, other_hosts),
        aside(draft_, "-c -C -D -F -S -T -p -v", 1, not_enforced),
        aside(draft_, "-hl -ul", 0, not_enforced),
        aside(draft_,
              "-a -app -alloc_flags -U -ext -extsched -network -k -mig -freq -csm -core_isolation -outdir", 1,
              other_site),
        aside(draft_, "-ar -Zs", 0, other_site),
        aside(draft_, "-L", 1, "the job gets the submitter's variables"),
        aside(draft_, "-wa -wt -s", 1, "a job's warning of its end is SIGTERM here"),
        aside(draft_, "-K", 0, "it only makes bsub wait"),
        refused("-I -Ip -Is -IS -ISp -ISs -IX -XF -tty", 0, not_interactive, use_srun),
        refused("-E -Ep", 1, "nothing runs around a job", "Put the command in the script."),
        refused("-f -data -stage", 1, "LSF's own staging needs its hosts", use_staging),
        refused("-t", 1, "a job cannot be ended at a time of day", "Give it a limit with -W."),
        refused("-Q", 1, "a job is not requeued for its exit status"),
    };
  }

  void read_name(const std::string& value) {
    const auto [name, rest] = cut(value, '[');
    if (!name.empty()) draft_.set_name(name);
    if (!contains(value, "[")) return;
    const auto [ranges, throttle] = cut(rest, ']');
    if (!contains(rest, "]") || (!throttle.empty() && throttle[0] != '%'))
      not_valid(value, "a name such as sim[1-100]%10");
    draft_.set_array(fmt::format("{}{}", ranges, throttle), 1);
  }

  /// The unit of a number alone is each site's own, so it is taken from the user, or else from the number's
  /// size.
  Bytes memory_of(std::string_view text, bool is_limit) {
    if (text.find_first_not_of("0123456789.") != std::string_view::npos) return size_of(text, 1);
    const auto& given = draft_.setting.lsf_unit;
    if (!given.empty()) return size_of(fmt::format("{}{}", text, given), 1);
    const auto number = size_of(text, 1);
    const auto* unit = number <= 64 ? "GB" : is_limit && number >= 256 * Bytes{1024} ? "KB" : "MB";
    draft_.note(
        fmt::format("{} is taken as {}, since each site sets the unit; write one, or set LSF_UNIT_FOR_LIMITS",
                    text, unit));
    return size_of(fmt::format("{}{}", text, unit), 1);
  }

  static std::string scope_of(std::string_view text) {
    const auto each = cut(text, '/').second;
    if (!among(each, " host task job")) not_valid(each, "host, task or job");
    return each.empty() ? "host" : std::string(each);
  }

  void read_requirements(std::string_view text) {
    if (contains(text, "{"))
      Draft::cannot_honour("muster gives all nodes of a job one shape", "Ask for one.");
    shape_source_ = draft_.source;
    while (!(text = trim(text)).empty()) {
      const auto [head, rest] = cut(text, '[');
      if (!contains(text, "[")) return read_selection(head);
      if (!contains(rest, "]")) throw input_error("a [ is left open", "Put all that follows -R in quotes.");
      const auto gap = head.find_last_of(" \t,") + 1;
      const auto section = head.substr(gap);
      const auto [body, after] = cut(rest, ']');
      if (!pieces(head.substr(0, gap), " \t,&").empty()) read_selection(head.substr(0, gap));
      read_section(section, body);
      text = after;
    }
  }

  void read_section(std::string_view section, std::string_view body) {
    if (section == "select") return read_selection(body);
    if (among(section, "order same cu"))
      return draft_.set_aside(fmt::format("{}[] is about another site's hosts", section));
    if (!among(section, "span rusage affinity"))
      not_valid(section, "select, rusage, span, affinity, order or same");
    if (section == "rusage" && contains(body, "||"))
      Draft::cannot_honour("a job asks for one amount", "Keep one.");
    for (const auto& item : pieces(body, ",:")) {
      const auto [name, value] = cut(item, section == "affinity" ? '(' : '=');
      if (section == "span" && name == "hosts") {
        hosts_ = value == "-1" ? 0 : count_of(value);
      } else if (section == "span" && name == "ptile") {
        request_.needs.processes_a_node = count_of(value);
      } else if (section == "affinity" && among(name, "core thread")) {
        const auto [units, rest] = cut(value, ')');
        request_.needs.cpus_a_process =
            times(count_of(units), rest.starts_with('*') ? count_of(rest.substr(1)) : 1);
      } else if (section == "rusage" && name == "mem") {
        memory_ = {memory_of(cut(value, '/').first, false), scope_of(value)};
        if (!contains(value, "/")) unscoped_ = draft_.source;
      } else if (section == "rusage" && name.starts_with("ngpus")) {
        gpus_ = Share{count_of(cut(value, '/').first, 0), scope_of(value)};
      } else {
        draft_.set_aside(fmt::format("{} is another site's resource", in_quotes(item)));
      }
    }
  }

  void read_selection(std::string_view text) {
    if (text.find_first_of("|!") != std::string_view::npos) return draft_.set_aside(other_hosts);
    for (const auto& term : pieces(text, "&()")) {
      if (term.starts_with("type")) {
        draft_.want_arch(term);
      } else if (term.find_first_of("<>=") == std::string::npos) {
        draft_.want(term);
      } else {
        draft_.set_aside(fmt::format("{} only chooses among another site's hosts", in_quotes(term)));
      }
    }
  }

  void read_gpus(const std::string& text) {
    gpus_ = Share{1};
    for (const auto& item : pieces(text, ":")) {
      const auto [name, value] = cut(item, '=');
      if (name == "num") {
        gpus_ = Share{count_of(cut(value, '/').first, 0), scope_of(value)};
      } else if (value.empty() && name != "-") {
        not_valid(item, "a setting such as num=2");
      } else if (name != "-") {
        draft_.set_aside(fmt::format("GPUs are given whole, and {} is not needed for that", in_quotes(item)));
      }
    }
  }

  void read_dependencies(const std::string& text) {
    using enum Dependency::Until;
    static const std::map<std::string_view, Dependency::Until> kinds{{"started", started},
                                                                     {"done", succeeded},
                                                                     {"post_done", succeeded},
                                                                     {"exit", failed},
                                                                     {"ended", ended}};
    request_.any_dependency = contains(text, "||");
    request_.dependencies.clear();
    const auto too_much = [] {
      Draft::cannot_honour("a job waits for all, or for any, of done(), ended(), exit() and started()",
                           "Simplify it.");
    };
    if (text.find_first_of("!,") != std::string::npos || (request_.any_dependency && contains(text, "&&")))
      too_much();
    for (const auto& condition : pieces(text, "&|")) {
      const auto parts = pieces(condition, "()'\"");
      if (parts.empty() || parts.size() > 2 || (parts.size() == 2 && !kinds.contains(parts[0]))) too_much();
      auto until = parts.size() == 2 ? kinds.at(parts[0]) : succeeded;
      const auto [job, rest] = cut(parts.back(), '[');
      const auto task = cut(rest, ']').first;
      if (task == "*" && until == succeeded) {
        until = same_task_succeeded;
      } else if (!task.empty() && (!is_digits(task) || !is_digits(job))) {
        too_much();
      }
      draft_.check_filled(parts.back());
      request_.dependencies.push_back(
          {until, is_digits(task) ? fmt::format("{}_{}", job, task) : std::string(job), !is_digits(job)});
    }
  }

  void read_environment(const std::string& list) {
    const auto [first, rest] = cut(list, ',');
    request_.inherits_all = first == "all";
    draft_.set_variables(among(first, "all none") ? rest : list);
  }

  void read_start(const std::string& text) {
    std::string digits;
    for (const auto field : split(text, ":")) {
      if (!is_digits(field) || !contains(text, ":"))
        not_valid(text, "a time of the form [[[year:]month:]day:]hour:minute");
      digits += fmt::format("{:0>2}", field);
    }
    request_.start = start_time_of(digits);
  }

  void work_out_shape() {
    auto& needs = request_.needs;
    auto& totals = request_.totals;
    const int tile = needs.processes_a_node;
    needs.processes = slots_ > 0 ? slots_ : hosts_ > 0 ? times(hosts_, std::max(tile, 1)) : 1;
    needs.processes_a_node = std::min(tile, needs.processes);
    if (tile > 0 && hosts_ == 0) hosts_ = static_cast<int>(divided_up(needs.processes, tile));
    if (hosts_ > needs.processes || (tile > 0 && divided_up(needs.processes, tile) > hosts_))
      throw input_error(fmt::format("{} cannot be laid out so on {}", counted(needs.processes, "slot"),
                                    counted(hosts_, "host")));
    if (hosts_ > 0) totals.nodes = needs.nodes = needs.max_nodes = hosts_;
    const int cpus = times(needs.processes, needs.cpus_a_process);
    if (slots_ > 0 || needs.cpus_a_process > 1) totals.cpus = cpus;
    const auto parts = [&](const Share& share) {
      return share.each == "task" ? needs.processes : share.each == "host" ? std::max(hosts_, 1) : 1;
    };
    if (gpus_) {
      totals.gpus = needs.gpus = times(gpus_->amount, parts(*gpus_));
      if (gpus_->each == "host") needs.gpus_a_node = static_cast<int>(gpus_->amount);
    }
    if (memory_.amount == 0) memory_ = {limit_};
    if (memory_.amount == 0) return;
    totals.memory = size_times(memory_.amount, parts(memory_));
    if (memory_.each != "host") {
      needs.memory_a_cpu = divided_up(*totals.memory, cpus);
      return;
    }
    // Here a job is ended when it uses more than it reserved, which LSF does only at the limit.
    needs.memory_a_node = std::max(memory_.amount, limit_);
    if (limit_ > memory_.amount)
      draft_.note("each host has as much memory as -M allows, which is more than is reserved");
    draft_.source = unscoped_;
    if (unscoped_.line > 0 && needs.processes > std::max(hosts_, 1))
      draft_.note("taken as memory for each host; where your site means each slot, write mem=SIZE/task");
  }

  Pattern task() const { return request_.array.empty() ? "0" : blank(Blank::task); }

  Pattern path_of(std::string_view text) {
    auto path = with_blanks(text, {{"%J", blank(Blank::job)},
                                   {"%I", task()},
                                   {"%U", blank(Blank::user)},
                                   {"$HOME", blank(Blank::home)},
                                   {"$USER", blank(Blank::user)}});
    draft_.check_filled(path);
    return path;
  }

  void name_file(Stream& stream, const std::string& given, const char* ending) {
    stream.path = under(draft_.invocation().folder, path_of(given));
    stream.name_inside = blank(Blank::job) + (request_.array.empty() ? "" : "." + task()) + ending;
  }

  void add_variables() {
    const bool array = !request_.array.empty();
    draft_.add_variables({{"LSB_JOBID", blank(Blank::job)},
                          {"LSB_BATCH_JID", blank(Blank::job) + (array ? "[" + task() + "]" : "")},
                          {"LSB_JOBINDEX", task()},
                          {"LSB_JOBNAME", request_.name + (array ? "[" + task() + "]" : "")},
                          {"LSB_QUEUE", "all"},
                          {"LS_SUBCWD", blank(Blank::submit_folder)},
                          {"LS_EXECCWD", blank(Blank::folder)},
                          {"LSB_SUB_HOST", blank(Blank::submit_host)},
                          {"LSB_JOBFILENAME", blank(Blank::script)},
                          {"LSB_OUTPUTFILE", blank(Blank::output)},
                          {"LSB_ERRORFILE", blank(Blank::errors)},
                          {"LSB_HOSTS", blank(Blank::process_hosts)},
                          {"LSB_MCPU_HOSTS", blank(Blank::host_counts)},
                          {"LSB_DJOB_HOSTFILE", blank(Blank::process_file)},
                          {"LSB_DJOB_RANKFILE", blank(Blank::process_file)},
                          {"LSB_DJOB_NUMPROC", blank(Blank::process_count)},
                          {"LSB_MAX_NUM_PROCESSORS", blank(Blank::process_count)},
                          {"TMPDIR", blank(Blank::scratch)}});
    if (!array) return;
    draft_.add_variables({{"LSB_JOBINDEX_END", std::to_string(request_.array.back().last)},
                          {"LSB_JOBINDEX_STEP", std::to_string(request_.array.back().step)}});
  }

  Draft& draft_;
  JobRequest& request_;
  Said output_, errors_, input_, folder_;
  Source shape_source_, unscoped_;
  int slots_ = 0, hosts_ = 0;
  Share memory_;
  std::optional<Share> gpus_;
  Bytes limit_ = 0;
};

}  // namespace

void read_lsf(Draft& draft) { LsfReader(draft).read(); }

}  // namespace muster::jobscript
