#include "cli/cluster_source.h"

#include <fmt/format.h>
#include <unistd.h>

#include "model/cluster_file.h"
#include "model/json.h"

namespace muster::cli {

std::string read_input(const std::string& path, std::size_t limit) {
  if (std::filesystem::is_directory(path)) throw input_error(fmt::format("{} is a folder, not a file", path));
  try {
    return path == "-" ? os::read_all(STDIN_FILENO, limit + 1) : os::read_file(path, limit + 1);
  } catch (const Error& error) {
    throw input_error(error.what(), "Check the file's name.");
  }
}

std::string read_certificate(const Strings& paths) {
  std::string pem;
  for (const auto& path : paths) pem += read_input(path, mebibyte) + "\n";
  return pem;
}

namespace {

std::optional<ClusterSpec> read_cluster_file(const Context& context, const ChooseProvider& if_unsaid) {
  const auto path = context.arguments.value("file").value_or(default_file);
  if (!context.arguments.has("file") && !std::filesystem::exists(path)) return std::nullopt;
  const auto choose = [&](const std::string& name, const std::string& written) {
    const auto given = context.arguments.value("provider");
    return given ? checked_provider(*given) : written.empty() ? if_unsaid(name, written) : written;
  };
  // Standard input can be read only once.
  static const auto text = read_input(path, cluster_file_limit);
  auto spec = parse_cluster_file(text, path == "-" ? "the cluster file" : path, choose);
  spec.file = text;
  // Through JSON and back, as it will be stored, so that an unchanged file compares equal.
  spec = Json::parse(dump(spec));
  const auto name = context.named_cluster();
  if (!name || spec.name == name) return spec;
  if (!context.arguments.has("file")) return std::nullopt;
  if (!context.arguments.has("cluster")) return spec;
  throw input_error(fmt::format("{} describes cluster {}, but -c names another", path, spec.name),
                    "Leave out -c.");
}

}  // namespace

std::optional<ClusterSpec> described_cluster(const Context& context) {
  bool unsaid = false;
  // As for a cloud, which has more types than the built-in table.
  auto spec = read_cluster_file(context, [&](const auto&, const auto&) { return unsaid = true, "aws"; });
  if (spec && unsaid) spec->provider.clear();
  return spec;
}

static std::optional<ClusterSpec> described_or_existing(const Context& context) {
  const auto where_it_is = [&](const std::string& name, const std::string& /*written*/) {
    const auto site = context.find(name);
    return site ? site->spec.provider : "";
  };
  if (auto spec = read_cluster_file(context, where_it_is)) return spec;
  const auto provider = checked_provider(context.arguments.value("provider").value_or("local"));
  auto existing = context.chosen();
  const auto name = existing ? existing->spec.name : context.named_cluster().value_or("default");
  if (!existing && (provider != "local" || context.named_cluster())) {
    context.discover(name);
    existing = context.find(name);
  }
  if (!existing) return default_spec(name, provider);
  const bool has_head = existing->state != SiteState::down && existing->state != SiteState::incomplete;
  if (existing->spec.on_cloud() && has_head) return std::nullopt;
  if (!existing->wish)
    throw input_error(fmt::format("cluster {} was made elsewhere, and its file is not known here", name),
                      "Name the file with -f.");
  return existing->wish;
}

std::optional<ClusterSpec> wanted_spec(const Context& context) {
  auto wish = described_or_existing(context);
  if (const auto catalog = context.arguments.value("catalog")) {
    if (!wish || !wish->automatic)
      throw input_error("--catalog is for a cluster file without groups",
                        "Name such a file with -f, or leave out --catalog.");
    wish->catalog = std::filesystem::absolute(*catalog);
  }
  return wish;
}

}  // namespace muster::cli
