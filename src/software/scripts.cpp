#include "software/scripts.h"

#include <fmt/ranges.h>

#include "base/json.h"
#include "embedded/software.h"
#include "ports/sites.h"

namespace muster::software {
namespace {

std::string spaced(const Strings& words) { return fmt::format("{}", fmt::join(words, " ")); }

}  // namespace

std::string Wish::key() const { return digest(dump({kind, name, packages, channels, commands})); }

std::string script(const std::string& action, const Wish& wish, const std::string& arch) {
  return render_script(embedded::software_sh, {{"action", action},
                                               {"trees", layout::software},
                                               {"kind", wish.kind},
                                               {"name", wish.name},
                                               {"request", wish.key()},
                                               {"arch", arch},
                                               {"channels", spaced(wish.channels)},
                                               {"commands", spaced(wish.commands)}});
}

std::string notebook_script(const std::string& root, Duration idle) {
  const Wish usual{.name = "jupyterlab",
                   .packages = {"jupyterlab", "numpy", "scipy", "pandas", "matplotlib-base"}};
  return render_script(embedded::notebook_sh, {{"installer", script("add", usual)},
                                               {"packages", spaced(usual.packages)},
                                               {"program", std::string(embedded::notebook_py)},
                                               {"folder", std::string(notebook_folder)},
                                               {"root", root},
                                               {"idle", std::to_string(idle / 1s)}});
}

}  // namespace muster::software
