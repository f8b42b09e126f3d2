#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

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

/// As for cp, a slash after a source makes no difference, but that a link is followed.
Strings paths_for(const std::vector<End>& sources, End target) {
  const bool has_slash =
      std::ranges::any_of(sources, [](const End& each) { return each.path.ends_with('/'); });
  auto words = has_slash ? Strings{"--relative"} : Strings{};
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

/// With a name, since rsync follows no link in /proc to its log.
struct CopyLog {
  CopyLog() { os::open(path, O_WRONLY | O_CREAT | O_EXCL); }
  CopyLog(const CopyLog&) = delete;
  CopyLog& operator=(const CopyLog&) = delete;
  ~CopyLog() { ::unlink(path.c_str()); }

  const os::Path path = std::filesystem::temp_directory_path() / ("muster-cp-" + os::random_hex(8));
};

void report_copies(const Context& context, std::string_view log) {
  // By name, since one that was cut off is there twice.
  std::map<std::string_view, std::int64_t> sizes;
  std::int64_t links = 0;
  for (const auto line : lines(log)) {
    const auto fields = split(line, "\t");
    if (fields.size() < 4) continue;
    if (fields[1].starts_with("<f") || fields[1].starts_with(">f"))
      sizes[line.substr(fields[3].data() - line.data())] = parse_integer(fields[2]).value_or(0);
    links += fields[1].starts_with("cL") ? 1 : 0;
  }
  const auto bytes = std::ranges::fold_left(std::views::values(sizes), 0L, std::plus());
  context.report({{"files", sizes.size()}, {"bytes", bytes}, {"links", links}}, [&] {
    fmt::print("Copied {}, {}{}.\n", counted(std::ssize(sizes), "file"), format_bytes(bytes),
               links > 0 ? fmt::format(", and {} without what is linked to", counted(links, "link")) : "");
  });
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

  auto arguments = paths_for(sources, target);
  const CopyLog log;
  // Times to the nanosecond, or an edit within the same second would be missed.
  arguments.insert(arguments.begin(), {"-rlt", "--mkpath", "--keep-dirlinks", "--modify-window=-1",
                                       "--partial-dir=.muster-partial", "--timeout=600",
                                       "--log-file=" + log.path.string(), "--log-file-format=\t%i\t%l\t%n"});
  Progress progress;
  for (int attempt = 1;; ++attempt) {
    auto rsync = progress.watching(context.ssh(context.running_site()).rsync(arguments));
    rsync.out = STDERR_FILENO;
    const auto result = os::run(rsync, {}, 24h * 30);
    if (result.status == 0) break;
    if (!is_cut_off(result.status) || attempt == 5)
      throw Error(fmt::format("not everything was copied: {}", trim(result.err)),
                  result.err.contains("levels of symbolic links")
                      ? "A folder at the target is a link. Name it, as in `muster cp data/. :data/`."
                      : "Repeat the command to go on with the rest.");
    fmt::print(stderr, "The connection broke. Going on from there.\n");
    std::this_thread::sleep_for(1s * attempt * attempt);
  }
  report_copies(context, os::read_file(log.path));
  return 0;
}

}  // namespace muster::cli
