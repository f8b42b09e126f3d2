#include "cli/work_folder.h"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <set>

namespace muster::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

std::string checked(const os::Command& command, const std::string& doing, std::string_view input = {}) {
  const auto result = os::run(command, input, 24h * 7);
  if (result.status != 0) throw Error(fmt::format("{} failed: {}", doing, trim(result.err)));
  return result.out;
}

bool leads_outside(const os::Path& link, const os::Path& target) {
  return target.is_absolute() || *(link.parent_path() / target).lexically_normal().begin() == "..";
}

}  // namespace

MUSTER_DEFINE_JSON(WorkFolder, local, remote, began, staged)

WorkFolder WorkFolder::of_current_folder() {
  const auto here = fs::current_path();
  std::error_code no_home;
  if (here == here.root_path() || fs::equivalent(here, os::environment("HOME").value_or("/"), no_home)) {
    throw input_error(
        fmt::format("`muster run` copies the current folder to the cluster, and that would be all of {}",
                    here.string()),
        "Run it from a folder that holds the job's files, or send the script alone with `muster submit`.");
  }
  auto name = here.filename().string().substr(0, 40);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  return {here, fmt::format("runs/{}-{}", name, os::random_hex(4)), wall_time()};
}

Strings WorkFolder::send(const os::Ssh& ssh, const os::Path& private_folder, Progress& progress) const {
  // A link that leaves the folder would lead nowhere on the cluster, so what it points to is sent.
  Strings arguments{"-rlpt",
                    "--copy-unsafe-links",
                    "--mkpath",
                    "--whole-file",
                    "--exclude=.git",
                    "--filter=:- .musterignore",
                    "--filter=:- .gitignore"};
  if (const auto inside = fs::weakly_canonical(private_folder).lexically_relative(local);
      *inside.begin() != "..") {
    arguments.insert(arguments.begin(), "--exclude=/" + inside.string());
  }
  arguments.insert(arguments.end(), {local + "/", "cluster:" + remote + "/"});
  const auto result = os::run(progress.watching(ssh.rsync(arguments)), {}, 24h * 7);
  Strings warnings;
  bool other_trouble = false;
  for (const auto line : lines(result.err)) {
    if (const auto parts = split(line, "symlink has no referent: "); parts.size() == 2) {
      warnings.push_back(fmt::format("{} was not sent, being a link to nothing.", printable(parts[1])));
    } else {
      other_trouble |= !line.starts_with("rsync error: ");
    }
  }
  if (result.status != 0 && (other_trouble || warnings.empty()))
    throw Error(fmt::format("sending this folder failed: {}", trim(result.err)));

  // Scripts write to folders such as logs/, which are often ignored for what they hold.
  std::string folders;
  for (const auto& entry : fs::directory_iterator(local)) {
    const auto name = entry.path().filename().string();
    if (fs::is_directory(entry.symlink_status()) && !name.starts_with('.')) folders += name + '\0';
  }
  checked(ssh.command(fmt::format("cd {0} && xargs -0r mkdir -p -- && find . ! -type d -printf '%P\\0' "
                                  ">~/{0}.sent && touch ~/{0}.sent",
                                  remote)),
          "sending this folder", folders);
  return warnings;
}

std::uintmax_t WorkFolder::size_sent(const std::string& remote_path) const {
  const auto parts = split(remote_path, remote + "/");
  std::error_code absent;
  const auto size = fs::file_size(os::Path(local) / parts.back(), absent);
  return parts.size() == 2 && !absent ? size : 0;
}

WorkFolder::Results WorkFolder::bring_back(const os::Ssh& ssh, Progress& progress) const {
  const auto doing =
      fmt::format("bringing back the results, which are still in ~/{} on the cluster,", remote);
  // The names that were sent, an empty one, and then three fields for each file that has changed since.
  const auto listing = checked(
      ssh.command(fmt::format(
          R"(cd {0} && cat ~/{0}.sent && printf '\0' && find . ! -type d -cnewer ~/{0}.sent -printf '%P\0%l\0%s %T@\0')",
          remote)),
      doing);
  const auto fields = split(listing, "\0"sv);
  const auto divide = std::ranges::find(fields, "");
  const std::set sent(fields.begin(), divide);

  Results results{.brought = {},
                  .kept = {},
                  .displaced = {},
                  .attic = ".muster-replaced/" + os::Path(remote).filename().string()};
  for (auto field = divide + 1; fields.end() - field > 3; field += 3) {
    const auto name = field[0];
    const auto path = os::Path(local) / name;
    struct stat here{};
    const bool exists = ::lstat(path.c_str(), &here) == 0;
    const auto edited =
        Time(std::chrono::seconds(here.st_mtim.tv_sec) + Duration(here.st_mtim.tv_nsec / 1'000'000));
    const bool has_it = exists && field[2] == fmt::format("{} {}.{:09}0", here.st_size, here.st_mtim.tv_sec,
                                                          here.st_mtim.tv_nsec);
    if (has_it) continue;
    // What the job has written into a folder of input is newer than the run.
    const bool old =
        Time(std::chrono::seconds(parse_integer(split(split(field[2], " ").back(), ".")[0]).value_or(0))) <
        began - 1min;
    const auto is_input = [&](const std::string& place) {
      return name == place || (old && (place.empty() || name.starts_with(place + "/")));
    };
    if (std::ranges::any_of(staged, is_input)) {
      results.input.emplace_back(name);
      continue;
    }
    if ((!field[1].empty() && leads_outside(name, field[1])) ||
        (exists &&
         (edited > began || S_ISDIR(here.st_mode) || (S_ISLNK(here.st_mode) && field[1].empty())))) {
      results.kept.emplace_back(name);
      continue;
    }
    results.brought.emplace_back(name);
    if (!exists || sent.contains(name)) continue;
    const auto aside = os::Path(local) / results.attic / name;
    fs::create_directories(aside.parent_path());
    os::write_file(os::Path(local) / results.attic / "../.gitignore", "*\n");
    fs::rename(path, aside);
    results.displaced.emplace_back(name);
  }
  checked(progress.watching(ssh.rsync({"-lpt", "--ignore-times", "--safe-links", "--keep-dirlinks",
                                       "--no-implied-dirs", "--whole-file", "--from0", "--files-from=-",
                                       "cluster:" + remote + "/", local + "/"})),
          doing, fmt::format("{}", fmt::join(results.brought, "\0"sv)));
  return results;
}

void WorkFolder::clean_up(const os::Ssh& ssh) const {
  os::run(ssh.command(fmt::format("cd {0} && find . -type d ! -writable -exec chmod u+w {{}} + && find . ! "
                                  "-type d ! -cnewer ~/{0}.sent -delete && "
                                  "find . -mindepth 1 -type d -empty -delete && rm ~/{0}.sent",
                                  remote)),
          {}, 1h);
}

}  // namespace muster::cli
