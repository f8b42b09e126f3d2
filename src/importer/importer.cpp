#include "importer/importer.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "importer/formats.h"
#include "importer/writer.h"
#include "model/cluster_file.h"

namespace muster::importer {
namespace {

/// Errs towards INI, because an error in YAML shows its line, and a StarCluster config holds secrets.
bool looks_like_ini(std::string_view text) {
  return std::ranges::any_of(lines(text), [](std::string_view line) {
    const bool heading = line.starts_with('[') && line.find_first_of(",{") > line.find(']');
    const auto setting = lower(trim(line));
    return heading || setting.starts_with("[cluster ") || setting.starts_with("aws_secret_access_key") ||
           setting.starts_with("key_location");
  });
}

Draft read_any_format(Setting& root, bool ini, const std::string& file,
                      const std::optional<std::string>& name) {
  if (ini && is_parallelcluster_2(root)) {
    throw input_error(
        fmt::format("{}: this is a config of ParallelCluster 2, and muster reads those of version 3", file),
        "Convert it with AWS's pcluster3-config-converter, and import the result.");
  }
  if (ini) return read_starcluster(root, name);
  if (is_parallelcluster(root)) return read_parallelcluster(root);
  if (is_limits(root)) return read_limits(root);
  throw root.error("this is not a file that muster can import",
                   root.has("name") && (root.has("groups") || root.has("provider"))
                       ? "It looks like a cluster file already: try `muster plan -f FILE`."
                       : "Give a ParallelCluster 3 cluster configuration, a StarCluster config, or the "
                         "limits.yaml of Cluster in the Cloud.");
}

}  // namespace

Imported import_cluster(std::string_view text, const std::string& file,
                        const std::optional<std::string>& name) {
  if (text.size() > cluster_file_limit) {
    throw input_error(
        fmt::format("{}: a file to import is at most {}", file, format_bytes(cluster_file_limit)),
        "Check that this is the right file.");
  }
  if (text.contains('\0'))
    throw input_error(fmt::format("{}:1: this is not UTF-8 text", file), "Save it as UTF-8.");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);

  const bool ini = looks_like_ini(text);
  auto root = ini ? Setting::from_ini(text, file) : Setting::from_yaml(text, file);
  auto draft = read_any_format(root, ini, file, name);
  auto& spec = draft.spec;
  if (name) spec.name = checked_name(*name);
  if (spec.name.empty()) spec.name = valid_name(std::filesystem::path(file).stem().string(), "imported");

  auto omissions = root.omissions(draft.reasons);
  if (spec.groups.empty())
    omissions.push_back(
        {"groups", "no nodes were carried over, so muster's default group applies. Add 'groups:'."});
  return {draft.format, write_cluster_file(spec, omissions), omissions};
}

}  // namespace muster::importer
