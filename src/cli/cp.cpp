#include <fmt/format.h>

#include <ranges>
#include <thread>

#include "cli/commands.h"
#include "cli/terminal.h"

namespace muster::cli {
namespace {

/// One of the command's operands.
struct End {
  std::optional<std::string> cluster;  ///< empty for the chosen one, and nothing for this machine
  std::string path;

  std::string for_rsync() const {
    if (!cluster) return path.starts_with('/') ? path : "./" + path;
    return "cluster:" +
           (path.starts_with('/') ? path : "./" + path.substr(path == "~" || path.starts_with("~/") ? 1 : 0));
  }
};

End end_in(const std::string& word, const Strings& clusters) {
  if (word.empty()) throw input_error("a path is empty");
  const auto name = word.substr(0, word.find(':'));
  if (name == word || (!name.empty() && !std::ranges::contains(clusters, name))) return {std::nullopt, word};
  return {name, word.substr(name.size() + 1)};
}

/// The connection broke or went silent: rsync's statuses, and ssh's.
bool is_cut_off(int status) { return std::ranges::contains(std::array{10, 12, 20, 30, 35, 255}, status); }

}  // namespace

int cp(Context& context) {
  Strings clusters;
  for (const auto& site : context.all_sites()) clusters.push_back(site.spec.name);
  std::vector<End> sources;
  for (const auto& word : context.arguments.operands) sources.push_back(end_in(word, clusters));
  const auto target = sources.back();
  sources.pop_back();
  const auto fits = [&](const End& each) {
    return each.cluster == sources[0].cluster && each.cluster.has_value() != target.cluster.has_value();
  };
  if (sources.empty() || !std::ranges::all_of(sources, fits)) {
    throw input_error(
        "a copy goes from this machine to a cluster, or back",
        "Put a colon before the cluster's side, as in `muster cp data :` or `muster cp :results .`");
  }
  if (const auto name = target.cluster.value_or(sources[0].cluster.value_or("")); !name.empty())
    context.arguments.options["cluster"] = name;

  // Times to the nanosecond, or an edit within the same second would be missed.
  Strings arguments{"-rlt", "--mkpath", "--modify-window=-1", "--partial-dir=.muster-partial",
                    "--timeout=600"};
  for (auto source : sources) {
    // As for cp, the slash that a shell's completion adds makes no difference.
    while (source.path.size() > 1 && source.path.ends_with('/')) source.path.pop_back();
    if (!source.cluster && !std::filesystem::exists(std::filesystem::symlink_status(source.path)))
      throw not_found(fmt::format("there is no {}", in_quotes(source.path)));
    arguments.push_back(source.for_rsync());
  }
  arguments.push_back(target.for_rsync());

  Progress progress;
  const bool counts = context.arguments.has("json") || !progress.is_live();
  if (counts) arguments.insert(arguments.begin(), "--out-format=%i\t%l\t%n");
  std::map<std::string, std::int64_t> sizes;
  for (int attempt = 1;; ++attempt) {
    const auto rsync = context.ssh(context.running_site()).rsync(arguments);
    const auto result = os::run(counts ? rsync : progress.watching(rsync), {}, 24h * 30);
    for (const auto line : lines(result.out)) {
      if (const auto fields = split(line, "\t");
          fields.size() > 2 && (line.starts_with("<f") || line.starts_with(">f")))
        sizes[std::string(line.substr(line.find('\t')))] = parse_integer(fields[1]).value_or(0);
      if (line.starts_with("skipping non-regular")) warn({.message = printable(line)});
    }
    if (result.status == 0) break;
    if (!is_cut_off(result.status) || attempt == 5)
      throw Error(fmt::format("not everything was copied: {}", trim(result.err)),
                  "Repeat the command to go on with the rest.");
    fmt::print(stderr, "The connection broke. Going on from there.\n");
    std::this_thread::sleep_for(1s * attempt * attempt);
  }
  const auto files = std::ssize(sizes),
             bytes = std::ranges::fold_left(std::views::values(sizes), 0L, std::plus());
  context.report({{"files", files}, {"bytes", bytes}}, [&] {
    if (counts) fmt::print("Copied {}, {}.\n", counted(files, "file"), format_bytes(bytes));
  });
  return 0;
}

}  // namespace muster::cli
