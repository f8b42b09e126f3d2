#include <fmt/format.h>

#include <algorithm>

#include "jobscript/dialects.h"
#include "jobscript/htcondor_macros.h"
#include "jobscript/htcondor_queue.h"
#include "jobscript/options.h"

namespace muster::jobscript {
namespace {

/// request_cpus and RequestCpus are one command.
std::string command_name(std::string_view key) {
  auto name = lower(key);
  std::erase(name, '_');
  if (name.starts_with("my.")) name = fmt::format("+{}", name.substr(3));
  return among(name, "+requestcpus +requestgpus +requestmemory") ? name.substr(1) : name;
}

/// The name that a line gives a value; empty if it is no such line.
std::string_view key_of(std::string_view line) {
  const auto key = cut(line, '=').first;
  const auto bare = pieces(key.substr(key.starts_with('+') ? 1 : 0), ".");
  return contains(line, "=") && !bare.empty() && std::ranges::all_of(bare, is_variable_name) ? key : "";
}

bool is_queue(std::string_view line) {
  return lower(line.substr(0, line.find_first_of(" \t"))) == "queue" && key_of(line).empty();
}

std::string_view unquoted(std::string_view text) {
  return text.size() > 1 && text.starts_with('"') && text.ends_with('"') ? text.substr(1, text.size() - 2)
                                                                         : text;
}

class SubmitFileReader {
 public:
  explicit SubmitFileReader(Draft& draft) : draft_(draft), request_(draft.request), rules_(rules()) {
    for (const auto& rule : rules_) {
      for (const auto name : split(rule.names, " ")) known_.emplace(command_name(name), &rule);
    }
  }

  void read() {
    request_.invocations.clear();
    for (const auto& argument : draft_.setting.arguments) {
      draft_.at({0, argument}, [&] {
        if (key_of(argument).empty())
          not_valid(argument, "NAME=VALUE, which is all that a submit file can be given");
        define(argument);
      });
    }
    const auto statements = read_statements();
    several_queues_ =
        std::ranges::count_if(statements, [](const auto& said) { return is_queue(said.words); }) > 1;
    for (const auto& statement : statements) draft_.at(statement, [&] { read_statement(statement.words); });
    draft_.at({}, [&] {
      if (jobs_ == 0)
        throw input_error("it queues no job", "It needs a `queue` line, with a list that is not empty.");
    });
    if (is_array_) request_.array = {{0, jobs_ - 1}};
    note_unused();
  }

 private:
  std::vector<Source> read_statements() const {
    std::vector<Source> statements;
    bool continued = false, in_list = false;
    for (const auto& line : draft_.script.lines) {
      auto text = trim(line.text);
      if (text.starts_with('#')) continue;
      if (!continued && !in_list) statements.push_back({line.number});
      auto& words = statements.back().words;
      const bool opens =
          words.empty() && is_queue(text) && std::ranges::count(text, '(') > std::ranges::count(text, ')');
      in_list =
          opens || (in_list && !text.starts_with(')') && !(text.ends_with(')') && !contains(text, "(")));
      continued = text.ends_with('\\');
      if (continued) text.remove_suffix(1);
      words += fmt::format("{}{}", text, in_list && !continued ? "\n" : "");
    }
    return statements;
  }

  void define(std::string_view line) {
    const auto key = key_of(line);
    macros_.define(key, {draft_.source, std::string(cut(line, '=').second)});
    if (known_.contains(command_name(key))) commands_[command_name(key)] = lower(key);
  }

  void read_statement(const std::string& line) {
    if (is_queue(line))
      return queue(read_queue(macros_.expand(line.substr(std::size("queue") - 1)), draft_.setting));
    if (key_of(line).empty()) {
      if (among(lower(line.substr(0, line.find_first_of(" \t:"))), "if elif else endif include") ||
          contains(line, "@="))
        Draft::cannot_honour("conditions, included files and values of several lines are not read",
                             "Write it out.");
      throw input_error("this is neither `name = value` nor `queue`");
    }
    if (contains(line, " #") || contains(line, "\t#"))
      draft_.note("the # and what follows are part of the value");
    define(line);
  }

  void queue(const Queue& asked) {
    const auto where = draft_.source;
    if (jobs_ + std::ssize(asked.items) * asked.count > task_limit)
      throw input_error(fmt::format("the file queues more than {} jobs", task_limit));
    is_array_ = several_queues_ || std::ssize(asked.items) * asked.count > 1;
    for (int item = 0; item < std::ssize(asked.items); ++item) {
      for (std::size_t i = 0; i < asked.names.size(); ++i) {
        draft_.source = {where.line};
        macros_.all.erase(lower(asked.names[i]));
        define(asked.names[i] + "=" + asked.items[item][i]);
        macros_.all[lower(asked.names[i])].used = true;
      }
      for (int step = 0; step < asked.count;) {
        macros_.position = {jobs_, step, item, is_array_};
        macros_.differs_by_step = false;
        draft_.source = where;
        describe_job();
        const int alike = macros_.differs_by_step ? 1 : asked.count - step;
        step += alike;
        jobs_ += alike;
        auto& invocations = request_.invocations;
        if (!invocations.empty()) job_.invocation.last_task = invocations.back().last_task;
        if (invocations.empty() || invocations.back() != job_.invocation)
          invocations.push_back(std::move(job_.invocation));
        invocations.back().last_task = jobs_ - 1;
      }
    }
  }

  void describe_job() {
    const auto where = draft_.source;
    job_ = {};
    for (const auto& [name, key] : commands_) {
      const auto& said = macros_.all.at(key).said;
      macros_.charge(said.source.words.size());
      draft_.source = said.source;
      const auto value = macros_.expand(said.text);
      if (!trim(value).empty()) known_.at(name)->apply(std::string(trim(value)));
    }
    draft_.source = where;
    if (job_.program.empty()) throw input_error("no `executable` comes before it");
    auto& invocation = job_.invocation;
    invocation.command.insert(invocation.command.begin(), under(blank(Blank::submit_folder), job_.program));
    for (auto* stream : {&invocation.output, &invocation.errors}) {
      stream->path = under(invocation.folder, stream->path);
      stream->replaces = true;
    }
    invocation.joined = invocation.output == invocation.errors;
    // As on a pool without shared files, which is what a file that lists its transfers was written for.
    if (job_.transfer == "yes" || (job_.transfer != "no" && job_.sandbox != Sandbox{}))
      invocation.sandbox = job_.sandbox;
    if (jobs_ == 0 && !commands_.contains("batchname") && !commands_.contains("+jobbatchname"))
      request_.name = shown(job_.program.substr(job_.program.rfind('/') + 1)).substr(0, 256);
    invocation.variables.insert(invocation.variables.begin(),
                                {{"_CONDOR_SCRATCH_DIR", blank(Blank::scratch)},
                                 {"_CONDOR_JOB_IWD", blank(Blank::folder)},
                                 {"TMPDIR", blank(Blank::scratch)},
                                 {"OMP_NUM_THREADS", std::to_string(job_.cpus)}});
  }

  /// All jobs of a file are one array, whose tasks have one shape.
  std::int64_t at_least(std::optional<std::int64_t>& total, std::int64_t asked) {
    if (total && total != asked) draft_.note("the jobs differ in this, and each gets as much as the largest");
    total = std::max(total.value_or(0), asked);
    return *total;
  }

  static int whole(const std::string& text, int least) {
    const auto number = arithmetic(text);
    return count_of(number ? std::to_string(*number) : text, least);
  }

  static Strings files_of(std::string_view list) {
    auto files = pieces(unquoted(list), ",");
    if (contains(list, "://"))
      Draft::cannot_honour("HTCondor's own transfers of URLs need its plugins", use_staging);
    return files;
  }

  void read_environment(const std::string& text) {
    for (const auto& item : text.starts_with('"') ? quoted_words(text) : pieces(text, ";")) {
      const auto name = cut(item, '=').first;
      if (!is_variable_name(name) || !contains(item, "=")) not_valid(item, "NAME=VALUE");
      job_.invocation.variables.push_back({std::string(name), item.substr(item.find('=') + 1)});
    }
  }

  void read_requirements(const std::string& text) {
    const auto all = lower(text);
    if (contains(all, "\"windows\"") && !contains(all, "linux") && !contains(all, "!"))
      Draft::cannot_honour("nodes run Linux");
    for (const auto& term : pieces(all, "&()")) {
      if ((term.starts_with("arch") || term.starts_with("target.arch")) && !contains(term, "!") &&
          (!contains(all, "||") || !arch_of(all).empty()))
        draft_.want_arch(term);
    }
    draft_.set_aside("apart from the architecture it describes another pool's machines");
  }

  Rules rules() {
    auto& totals = request_.totals;
    auto& needs = request_.needs;
    const auto path = [this](Pattern& place) {
      return [this, &place](const std::string& value) {
        draft_.check_filled(value);
        place = value;
      };
    };
    return {
        {"executable", 1, path(job_.program)},
        {"arguments args", 1,
         [&](const auto& value) {
           job_.invocation.command =
               value.starts_with('"') ? quoted_words(value) : pieces(replaced(value, "\\\"", "\""), " \t");
         }},
        {"initialdir iwd", 1, path(job_.invocation.folder)},
        {"input stdin", 1, path(job_.invocation.input)},
        {"output stdout", 1, path(job_.invocation.output.path)},
        {"error stderr", 1, path(job_.invocation.errors.path)},
        {"log userlog", 1, path(job_.invocation.event_log)},
        {"environment env", 1, [&](const auto& value) { read_environment(value); }},
        {"getenv", 1,
         [&](const auto& value) {
           request_.inherits_all = !among(lower(value), "false no");
           if (!among(lower(value), "true yes false no"))
             draft_.note("the job gets all of the submitter's variables");
         }},
        {"request_cpus", 1,
         [&](const auto& value) {
           needs.cpus_a_process = static_cast<int>(at_least(totals.cpus, job_.cpus = whole(value, 1)));
         }},
        {"request_gpus", 1,
         [&](const auto& value) {
           needs.gpus = needs.gpus_a_node = static_cast<int>(at_least(totals.gpus, whole(value, 0)));
         }},
        {"request_memory", 1,
         [&](const auto& value) {
           const auto number = arithmetic(value);
           needs.memory_a_node =
               at_least(totals.memory, size_of(number ? std::to_string(*number) : value, mebibyte));
         }},
        {"allowed_execute_duration", 1, [&](const auto& value) { limit_time(execute_limit_, value); }},
        {"allowed_job_duration", 1, [&](const auto& value) { limit_time(job_limit_, value); }},
        {"universe", 1,
         [](const auto& value) {
           if (!among(lower(value), "vanilla standard local scheduler"))
             Draft::cannot_honour("jobs run as in the vanilla universe",
                                  "Start containers, Java or MPI from a script.");
         }},
        {"requirements", 1, [&](const auto& value) { read_requirements(value); }},
        {"should_transfer_files", 1,
         [&](const auto& value) {
           job_.transfer = lower(value) == "if_needed" ? "" : yes_or_no(value) ? "yes" : "no";
         }},
        {"transfer_input_files", 1, [&](const auto& value) { job_.sandbox.inputs = files_of(value); }},
        {"transfer_output_files", 1, [&](const auto& value) { job_.sandbox.outputs = files_of(value); }},
        {"transfer_output_remaps", 1,
         [&](const auto& value) {
           files_of(value);
           for (const auto& pair : pieces(unquoted(value), ";")) {
             const auto [from, to] = cut(pair, '=');
             if (to.empty()) not_valid(pair, "NAME = PATH");
             job_.sandbox.renamed.insert(job_.sandbox.renamed.end(), {Pattern(from), Pattern(to)});
           }
         }},
        {"preserve_relative_paths", 1,
         [&](const auto& value) { job_.sandbox.keeps_paths = yes_or_no(value); }},
        {"max_retries", 1, [&](const auto& value) { job_.invocation.retries = whole(value, 0); }},
        {"max_materialize", 1, [&](const auto& value) { request_.throttle = whole(value, 1); }},
        {"batch_name +JobBatchName", 1,
         [&](const auto& value) { draft_.set_name(shown(Pattern(unquoted(value)))); }},
        {"hold", 1, [&](const auto& value) { request_.held = yes_or_no(value); }},
        {"notify_user", 1, [&](const auto& value) { request_.mail.to = pieces(shown(value), ", "); }},
        {"notification", 1,
         [&](const auto& value) {
           if (!among(lower(value), "always complete error never start"))
             not_valid(value, "Always, Complete, Error or Never");
           request_.mail.at_start = lower(value) == "start";
           request_.mail.at_end = among(lower(value), "always complete");
           request_.mail.at_failure = among(lower(value), "always complete error");
         }},
        {"when_to_transfer_output transfer_executable stream_output stream_error run_as_owner copy_to_spool",
         1, [](const auto&) {}},
        aside(draft_,
              "accounting_group accounting_group_user concurrency_limits x509userproxy use_x509userproxy", 1,
              no_accounts),
        aside(draft_, "priority nice_user rank max_idle job_lease_duration", 1, no_priorities),
        aside(draft_, "request_disk image_size coresize", 1, not_enforced),
        aside(draft_,
              "require_gpus gpus_minimum_capability gpus_maximum_capability gpus_minimum_memory "
              "gpus_minimum_runtime",
              1, "a group or a machine type chooses the GPU model"),
        aside(draft_,
              "periodic_remove periodic_hold periodic_release on_exit_hold on_exit_remove leave_in_queue "
              "retry_until",
              1, "ClassAd policies are not worked out: a job runs once, or as often as max_retries says"),
        refused("docker_image container_image +SingularityImage", 1,
                "nodes start no containers by themselves", "Start the container from a script."),
        refused("output_destination", 1, "HTCondor's own transfers of URLs need its plugins", use_staging),
        refused(
            "deferral_time cron_minute cron_hour cron_day_of_month cron_month cron_day_of_week noop_job "
            "checkpoint_exit_code success_exit_code +PreCmd +PostCmd shell",
            1,
            "muster starts a job as soon as it can, runs only its executable, and takes its status as final"),
    };
  }

  /// Each limit is the longest of any queued job's, and both apply.
  void limit_time(std::optional<Duration>& limit, const std::string& value) {
    limit = std::max<Duration>(limit.value_or(0s), std::chrono::seconds(whole(value, 1)));
    draft_.set_time_limit(std::min(execute_limit_.value_or(*limit), job_limit_.value_or(*limit)));
  }

  void note_unused() {
    for (const auto& [name, macro] : macros_.all) {
      if (macro.used || known_.contains(command_name(name))) continue;
      draft_.source = macro.said.source;
      draft_.set_aside(command_name(name).starts_with('+')
                           ? "it is another site's attribute"
                           : "muster knows no such command, and no $() uses it");
    }
  }

  std::optional<Duration> execute_limit_, job_limit_;

  /// The job that is being described.
  struct Job {
    Invocation invocation;
    Pattern program;
    Sandbox sandbox;
    std::string transfer;
    int cpus = 1;
  };

  Draft& draft_;
  JobRequest& request_;
  Job job_;
  Rules rules_;
  std::map<std::string, const Rule*> known_;
  std::map<std::string, std::string> commands_;  ///< those that are set, and the macro that holds each
  Macros macros_;
  int jobs_ = 0;
  bool several_queues_ = false, is_array_ = false;
};

}  // namespace

bool is_submit_file(const Script& script) {
  bool queues = false, has_command = false, unlike_shell = false;
  for (const auto& line : script.lines) {
    if (line.quoted) continue;
    if (line.dialect && line.form == Line::Form::exact) return false;
    const auto text = trim(line.text);
    const auto key = key_of(text);
    const bool command =
        !key.empty() && among(command_name(key), "executable universe requestcpus requestmemory");
    queues |= is_queue(text);
    has_command |= command;
    unlike_shell |= command && (text[key.size()] != '=' || command_name(key) == "universe");
  }
  return (queues && has_command) || (unlike_shell && script.interpreter().empty());
}

void read_htcondor(Draft& draft) {
  SubmitFileReader(draft).read();
  draft.request.needs.nodes = draft.request.needs.max_nodes = 1;
}

}  // namespace muster::jobscript
