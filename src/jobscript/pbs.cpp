#include <fmt/format.h>

#include <algorithm>

#include "jobscript/dialects.h"
#include "jobscript/options.h"
#include "jobscript/pbs_resources.h"

namespace muster::jobscript {
namespace {

/// Torque and PBS Pro share their prefix and most options. A script is PBS Pro's if it has `select` or -J.
class PbsReader {
 public:
  explicit PbsReader(Draft& draft) : draft_(draft), request_(draft.request), resources_(draft) {}

  void read() {
    auto& invocation = draft_.invocation();
    invocation.folder = blank(Blank::home);
    request_.ends_if_stranded = true;
    apply_directives(draft_, rules());
    pro_ |= resources_.selects();
    resources_.settle(pro_);
    if (!says_events_) request_.mail.at_failure = !request_.mail.to.empty();

    const auto task = request_.array.empty() ? "" : blank(Blank::task);
    id_ = blank(Blank::job) + (task.empty() ? "" : "[" + task + "]") + pbs_server;
    draft_.at(folder_.source, [&] {
      if (!folder_.text.empty()) invocation.folder = path_of(folder_.text);
    });
    draft_.at(output_.source, [&] { invocation.output = stream('o', output_.text); });
    draft_.at(errors_.source, [&] { invocation.errors = stream('e', errors_.text); });
    if (join_ == "eo") invocation.output = invocation.errors;
    invocation.joined = join_ != "n";

    // The shell of -S only starts the script, which then goes by its own first line.
    draft_.run_script(draft_.script.interpreter().empty() ? shell_ : Strings{});
    add_variables();
  }

  Rules rules() {
    return {
        {"-l", 1, [&](const auto& value) { resources_.add(value); }},
        {"-N", 1, [&](const auto& value) { draft_.set_name(value); }},
        for_later(draft_, "-o", output_),
        for_later(draft_, "-e", errors_),
        for_later(draft_, "-d -w", folder_),
        {"-j", 1,
         [&](const auto& value) {
           if (!among(value, "oe eo n")) not_valid(value, "oe, eo or n");
           join_ = value;
         }},
        {"-k", 1, [&](const auto& value) { read_kept(value); }},
        {"-t", 1, [&](const auto& value) { draft_.set_array(value, 0); }},
        {"-J", 1,
         [&](const auto& value) {
           draft_.set_array(value, 0);
           pro_ = true;
         }},
        {"-W", 1, [&](const auto& value) { read_attributes(value); }},
        {"-S", 1, [&](const auto& value) { shell_ = pieces(cut(cut(value, ',').first, '@').first, " "); }},
        {"-F", 1, [&](const auto& value) { draft_.invocation().command = split_words(value); }},
        {"-V", 0, [&](const auto&) { request_.inherits_all = true; }},
        {"-v", 1, [&](const auto& value) { draft_.set_variables(value); }},
        {"-q", 1, [&](const auto& value) { draft_.want_queue(cut(value, '@').first); }},
        {"-M", 1, [&](const auto& value) { request_.mail.to = pieces(value, ","); }},
        {"-m", 1,
         [&](const auto& value) {
           draft_.set_mail_events(value);
           says_events_ = true;
         }},
        {"-a", 1, [&](const auto& value) { request_.start = start_time_of(value); }},
        {"-h", 0, [&](const auto&) { request_.held = true; }},
        {"-r", 1, [&](const auto& value) { request_.restartable = yes_or_no(value); }},
        {"-n", 0, [&](const auto&) { request_.needs.whole_nodes = true; }},
        {"-z", 0, [](const auto&) {}},
        aside(draft_, "-A -P", 1, no_accounts),
        aside(draft_, "-p", 1, no_priorities),
        aside(draft_, "-c -b -R -K", 1, other_site),
        aside(draft_, "-f -X", 0, other_site),
        refused("-I -x", 0, not_interactive, use_srun),
        refused("-u", 1, "a job runs as whoever submits it"),
        refused("-C", 1, "directives are told by their usual prefix"),
        refused("-D -T", 1, "nothing is set up around a job"),
        refused("-L", 1, "Torque's NUMA requests are not read", "Write it as -l nodes=N:ppn=P."),
    };
  }

 private:
  void read_kept(const std::string& letters) {
    if (letters.find_first_not_of("oedn") != std::string::npos) not_valid(letters, "made of o, e, d and n");
    kept_ = contains(letters, "d") ? "" : letters;
    if (kept_.find_first_of("oe") != std::string::npos)
      draft_.note("what it keeps goes to your home, by its default name");
  }

  void read_attributes(const std::string& list) {
    std::string name;
    for (const auto& item : pieces(list, ",")) {
      // The value of `depend` has commas of its own.
      const bool named = contains(item, "=");
      if (named) name = cut(item, '=').first;
      const auto value = named ? cut(item, '=').second : item;
      if (name == "depend") {
        read_dependency(value);
      } else if (name == "max_run_subjobs") {
        request_.throttle = count_of(value, 0);
      } else if (among(name, "stagein stageout")) {
        Draft::cannot_honour("PBS's own staging needs its hosts", use_staging);
      } else if (name == "interactive") {
        Draft::cannot_honour(not_interactive, use_srun);
      } else if (name == "sandbox" && lower(value) == "private") {
        draft_.invocation().folder = blank(Blank::scratch);
      } else if (name == "umask") {
        draft_.set_aside("files get the usual permissions");
      } else if (name != "block" || draft_.source.line > 0) {
        draft_.set_aside(name == "group_list" ? no_accounts : other_site);
      }
    }
  }

  void read_dependency(std::string_view condition) {
    using enum Dependency::Until;
    static const std::map<std::string_view, Dependency::Until> kinds{{"after", started},
                                                                     {"afterstart", started},
                                                                     {"afterok", succeeded},
                                                                     {"afternotok", failed},
                                                                     {"afterany", ended}};
    auto [kind, jobs] = cut(condition, ':');
    if (kind.ends_with("array")) kind.remove_suffix(std::string_view("array").size());
    if (!kinds.contains(kind))
      Draft::cannot_honour("a job can only wait for others", "Use after, afterok, afternotok or afterany.");
    const auto ids = pieces(jobs, ":");
    if (ids.empty()) not_valid(condition, "a dependency such as afterok:12");
    for (const auto& id : ids) {
      const auto parts = pieces(cut(id, '.').first, "[]");
      if (parts.empty() || parts.size() > 2 || !std::ranges::all_of(parts, is_digits) || contains(id, "]["))
        not_valid(id, "a job's id, such as 12, 12.head or 12[].head");
      request_.dependencies.push_back({kinds.at(kind), fmt::format("{}", fmt::join(parts, "_"))});
    }
  }

  Pattern path_of(std::string_view text) {
    if (text.find(':') < text.find('/')) text.remove_prefix(text.find(':') + 1);  // a host
    const auto task = request_.array.empty() ? "" : blank(Blank::task);
    std::map<std::string, Pattern> meanings{{"^array_index^", task}};
    for (const auto& [name, value] : std::vector<Assignment>{{"PBS_JOBID", id_},
                                                             {"PBS_JOBNAME", request_.name},
                                                             {"PBS_ARRAYID", task},
                                                             {"PBS_ARRAY_INDEX", task},
                                                             {"PBS_O_WORKDIR", blank(Blank::submit_folder)},
                                                             {"HOME", blank(Blank::home)},
                                                             {"PBS_O_HOME", blank(Blank::home)},
                                                             {"USER", blank(Blank::user)},
                                                             {"PBS_O_LOGNAME", blank(Blank::user)}})
      meanings["$" + name] = meanings["${" + name + "}"] = value;
    auto path = with_blanks(text, meanings);
    if (path.starts_with("~/")) path.replace(0, 1, blank(Blank::home));
    draft_.check_filled(path);
    return path;
  }

  Stream stream(char letter, const std::string& given) {
    const auto task = request_.array.empty() ? "" : (pro_ ? "." : "-") + blank(Blank::task);
    const auto usual = request_.name + "." + letter + blank(Blank::job) + task;
    if (kept_.contains(letter)) return {.path = under(blank(Blank::home), usual), .replaces = true};
    if (given.empty()) return {.path = usual, .replaces = true};
    const auto path = path_of(given);
    if (pro_ || path == "/dev/null")
      return {.path = path, .name_inside = id_ + (letter == 'o' ? ".OU" : ".ER"), .replaces = true};
    return {.path = path, .name_inside = usual, .suffix = task, .replaces = true};
  }

  void add_variables() {
    const auto& needs = request_.needs;
    const bool array = !request_.array.empty();
    draft_.add_variables(
        {{"PBS_JOBID", id_},
         {"PBS_JOBNAME", request_.name + (array && !pro_ ? "-" + blank(Blank::task) : "")},
         {"PBS_ENVIRONMENT", "PBS_BATCH"},
         {"PBS_QUEUE", "all"},
         {"PBS_O_QUEUE", "all"},
         {"PBS_SERVER", "head"},
         {"PBS_O_WORKDIR", blank(Blank::submit_folder)},
         {"PBS_O_HOME", blank(Blank::home)},
         {"PBS_O_HOST", blank(Blank::submit_host)},
         {"PBS_O_LOGNAME", blank(Blank::user)},
         {"PBS_O_PATH", blank(Blank::submit_path)},
         {"PBS_O_SHELL", "/bin/bash"},
         {"PBS_JOBDIR", blank(Blank::folder)},
         {"PBS_NODEFILE", blank(Blank::process_file)},
         {"PBS_NODENUM", "0"},
         {"PBS_TASKNUM", "1"},
         {"PBS_NP", blank(Blank::process_count)},
         {"PBS_NUM_NODES", blank(Blank::node_count)},
         {"PBS_NUM_PPN",
          std::to_string(needs.nodes == 1 ? needs.processes : std::max(needs.processes_a_node, 1))},
         {"NCPUS", std::to_string(needs.cpus_a_process)},
         {"TMPDIR", blank(Blank::scratch)}});
    if (needs.gpus > 0) draft_.add_variables({{"PBS_GPUFILE", blank(Blank::gpu_file)}});
    if (request_.time_limit)
      draft_.add_variables({{"PBS_WALLTIME", std::to_string(*request_.time_limit / 1s)}});
    if (!array) return;
    draft_.add_variables({{"PBS_ARRAYID", blank(Blank::task)},
                          {"PBS_ARRAY_INDEX", blank(Blank::task)},
                          {"PBS_ARRAY_ID", blank(Blank::job) + "[]" + pbs_server}});
  }

  Draft& draft_;
  JobRequest& request_;
  PbsResources resources_;
  bool pro_ = false, says_events_ = false;
  Said output_, errors_, folder_;
  std::string join_ = "n", kept_;
  Strings shell_;
  Pattern id_;
};

}  // namespace

void read_pbs(Draft& draft) { PbsReader(draft).read(); }

std::optional<int> pbs_option_takes(std::string_view word) {
  return option_takes<PbsReader, Dialect::pbs>(word);
}

}  // namespace muster::jobscript
