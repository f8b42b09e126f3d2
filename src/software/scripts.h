#pragma once

#include "base/clock.h"
#include "base/text.h"

/// The scripts that install and run people's software on a cluster.
namespace muster::software {

/// What is to become a module.
struct Wish {
  std::string kind = "conda";
  std::string name{};
  Strings packages{};
  Strings channels{"conda-forge"};
  Strings commands{};

  /// The name of its record in each architecture's tree.
  std::string key() const;
};

/// software.sh, to `add` (with the packages as its arguments), `list` or `remove`.
std::string script(const std::string& action, const Wish& wish = {}, const std::string& arch = {});

/// In its owner's home: where a notebook's job has its log, and says "PORT TOKEN" under its id.
inline constexpr std::string_view notebook_folder = ".muster/notebooks";

/// A job that serves JupyterLab under `root` and its own id, until it has been idle for that long.
std::string notebook_script(const std::string& root, Duration idle);

}  // namespace muster::software
