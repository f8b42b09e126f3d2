#include <fmt/ranges.h>
#include <unistd.h>

#include <set>

#include "cli/commands.h"
#include "cli/job_client.h"
#include "cli/terminal.h"
#include "software/scripts.h"

namespace muster::cli {
namespace {

struct Installed {
  std::string what;
  Strings architectures;
};

/// By NAME/VERSION.
std::map<std::string, Installed> installed_on(const Context& context, const Site& site) {
  std::map<std::string, Installed> all;
  const auto listing = os::output_of(context.ssh(site).command("bash -s"), software::script("list"));
  for (const auto line : lines(listing)) {
    if (const auto fields = split(line, "\t"); fields.size() == 4) {
      auto& module = all[std::string(fields[1])];
      module.what = printable(fields[3]);
      module.architectures.emplace_back(fields[0]);
    }
  }
  return all;
}

std::string checked_word(const std::string& word, std::string_view what) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-' || c == '+';
  };
  if (word.empty() || word.size() > 64 || std::isalnum(static_cast<unsigned char>(word[0])) == 0 ||
      !std::ranges::all_of(word, is_plain))
    throw input_error(fmt::format("{} cannot be {}", in_quotes(word), what),
                      "That takes letters, digits and . _ - +");
  return word;
}

software::Wish wish_of(const Context& context) {
  const auto& packages = context.arguments.operands;
  const auto& first = packages.at(0);
  for (const auto& each : packages) {
    if (trim(each).empty() || each.starts_with('-') || printable(each) != each || each.contains("]==]"))
      throw input_error(fmt::format("{} is not a package", in_quotes(each)));
  }
  const bool spack = context.arguments.has("spack");
  const bool container =
      !spack && (first.contains("://") || first.ends_with(".sif") || first.contains("-archive:"));
  if (container && packages.size() > 1) throw input_error("a container is added alone");
  const auto commands = context.arguments.list("commands"),
             channels = context.arguments.list("channel", "conda-forge");
  if (!container && !commands.empty()) throw input_error("--commands is for a container");
  for (const auto& each : commands) checked_word(each, "a command's name");
  // Of "bioconda::samtools>=1.20", "hdf5@1.14+mpi" and "docker://example.org/lab/solver:2".
  std::string name(split(split(first, "::").back(), container ? "/" : "\n").back());
  name.erase(std::min(name.find_first_of(container ? ":@." : " =<>!~[@+%^"), name.size()));
  name = checked_word(context.arguments.value("name").value_or(lower(name)), "a module's name");
  return {spack ? "spack" : container ? "container" : "conda", name, packages, channels, commands};
}

/// Nodes of a local cluster all have this machine's, whatever they rehearse.
Strings architectures_for(const Context& context, const Site& site) {
  if (!site.spec.on_cloud()) return {""};
  std::set<std::string> present;
  for (const auto& group : site.spec.groups) {
    if (group.max > 0) present.insert(group.arch.empty() ? os::own_architecture() : group.arch);
  }
  if (const auto named = context.arguments.list("arch"); !named.empty()) return named;
  return site.spec.automatic ? Strings{os::own_architecture()} : Strings(present.begin(), present.end());
}

}  // namespace

int software_add(Context& context) {
  const auto wish = wish_of(context);
  const auto site = context.running_site();
  // All are queued first, so that they go on if this command is cut off.
  Strings jobs;
  for (const auto& arch : architectures_for(context, site)) {
    JobScript script(context, "software", software::script("add", wish, arch));
    script.setting.arguments = context.arguments.operands;
    script.options.insert(script.options.begin(),
                          {"--dependency=singleton", "--exclusive", "--mem=0", "--output=.software-%j.log"});
    if (!arch.empty()) script.options.push_back("--constraint=arch=" + arch);
    jobs.push_back(script.submit(context, site).at("id"));
  }
  for (const auto& id : jobs) {
    if (follow_job(context, site, id, {.output = STDERR_FILENO}).at("jobs").at(0).at("state") != "completed")
      throw Error(fmt::format("{} was not installed", wish.name),
                  fmt::format("`muster why {}` says how its job ended.", id));
    os::run(context.ssh(site).command(fmt::format("rm -f .software-{}.log", id)));
  }
  const auto record = os::output_of(
      context.ssh(site).command(fmt::format("cut -f 1 {}/*/records/{}", layout::software, wish.key())));
  const auto module = printable(split(record, "\n")[0]);
  context.report({{"module", module}}, [&] { fmt::print("Use it with: module load {}\n", module); });
  return 0;
}

int software_list(Context& context) {
  auto modules = Json::array();
  std::vector<Strings> rows{{"MODULE", "FOR", "FROM"}};
  for (const auto& [name, each] : installed_on(context, context.running_site())) {
    modules.push_back({{"module", name}, {"architectures", each.architectures}, {"from", each.what}});
    rows.push_back({name, listed(each.architectures), each.what});
  }
  context.report(modules, [&] {
    modules.empty() ? fmt::print("Nothing has been added. Try `muster software add gromacs`.\n")
                    : print_table(rows);
  });
  return 0;
}

int software_remove(Context& context) {
  const auto site = context.running_site();
  const auto& wanted = context.arguments.operands.at(0);
  Strings all, doomed, words;
  for (const auto& [name, each] : installed_on(context, site)) {
    all.push_back(name);
    if (name == wanted || name.starts_with(wanted + "/"))
      doomed.push_back(name), words.push_back(shell_quote(name));
  }
  if (doomed.empty())
    throw not_found(fmt::format("there is no module {}", in_quotes(wanted)),
                    all.empty() ? "" : suggest(wanted, all));
  context.confirm(fmt::format("Jobs that use {} will fail.", listed(doomed)), "Remove it?");
  const auto result = os::run(context.ssh(site).command(fmt::format("bash -s {}", fmt::join(words, " "))),
                              software::script("remove"), 1h);
  if (result.status != 0) throw Error("removing it failed: " + printable(trim(result.err)));
  context.report({{"removed", doomed}}, [&] { fmt::print("Removed {}.\n", listed(doomed)); });
  return 0;
}

}  // namespace muster::cli
