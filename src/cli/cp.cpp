#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/copying.h"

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

/// As for cp, a slash after a source makes no difference, but that a link is followed.
Strings paths_for(const std::vector<End>& sources, End target) {
  const bool has_slash =
      std::ranges::any_of(sources, [](const End& each) { return each.path.ends_with('/'); });
  auto words = Strings{"--keep-dirlinks"};
  if (has_slash) words.emplace_back("--relative");
  for (const auto& source : sources) {
    if (!source.cluster && !std::filesystem::exists(std::filesystem::symlink_status(source.path)))
      throw not_found(fmt::format("there is no {}", in_quotes(source.path)));
    // Or a single match would become a file of the target's name.
    if (source.cluster && source.path.find_first_of("*?") != std::string::npos) target.path += '/';
    auto word = source.for_rsync();
    // What follows "/./" is the name that it gets.
    if (has_slash) {
      while (word.contains("/./")) word = replaced(word, "/./", "/");
      if (const auto last = word.rfind('/', word.find_last_not_of('/')); last != std::string::npos)
        word.insert(last, "/.");
    }
    words.push_back(word);
  }
  words.push_back(target.for_rsync());
  return words;
}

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

  copy_files(context, paths_for(sources, target));
  return 0;
}

}  // namespace muster::cli
