#pragma once

#include "base/enum_names.h"
#include "model/cluster.h"

namespace muster {

enum class SiteState {
  running,
  paused,
  down,
  starting,    ///< its machines were asked for, and its head has yet to be set up
  incomplete,  ///< making or removing it was interrupted
};
constexpr auto names(SiteState) { return "running paused down starting incomplete"; }

/// Something that costs money for as long as it exists.
struct Charge {
  std::string what{};
  Money hourly{};
};

/// The lasting part of a cluster: its network, its data and its head.
struct Site {
  std::string id{};    ///< random, and the same for as long as anything of it exists
  std::string life{};  ///< random, and new each time the cluster is created, also on data that was kept
  SiteState state = SiteState::down;
  std::optional<ClusterSpec> wish{};  ///< as the user gave it; nothing if it was found by its tags
  ClusterSpec spec{};                 ///< as the provider completed it
  std::string owner{};                ///< the account on the cluster of whoever made it
  std::string holder{};               ///< who made it, as the cloud knows them
  bool single_account = false;        ///< the machines have one user id only, so services run as the owner
  std::string data{};                 ///< where /home and /shared are kept
  std::string layout{};               ///< the provider's own notes, for its half on the head
  std::vector<Charge> charges{};      ///< what is billed while it does not run
  bool was_set_up = false;            ///< its head starts the controller by itself

  std::string note{};  ///< why it has paused itself, if it has

  bool may_run_jobs() const {
    return state == SiteState::running || (state == SiteState::starting && was_set_up);
  }
};

/// Where machines have the files that the cluster keeps.
Strings own_folders(const ClusterSpec& spec);
/// Takes a file system out of both what was wished and what was made.
void forget(Site& site, FileSystem::Kind kind);

/// The owner's user and group id on every machine.
inline constexpr int owner_uid = 1000;

/// The outcome of one check that `muster doctor` makes.
struct Finding {
  enum class Level { ok, warning, error };
  std::string check{};
  Level level = Level::ok;
  std::string message{};
  std::string remedy{};
};
constexpr auto names(Finding::Level) { return "ok warning error"; }

/// Makes a wish agree with the file systems that muster has made, since none is ever replaced or shrunk.
/// Throws an input Error if it cannot.
std::vector<Finding> keep_file_systems(const std::vector<FileSystem>& existing, ClusterSpec& wish);

/// What a provider makes of a wish, before anything is made.
struct Quote {
  ClusterSpec spec{};
  std::vector<Finding> findings{};
  std::vector<Charge> standing{};  ///< while it runs without jobs
  std::vector<Charge> peak{};      ///< on top of that, with every node running
  std::string basis{};             ///< where the prices come from, and what they leave out
  Money leaving{};                 ///< for a gibibyte that leaves the cloud
};

Money total(const std::vector<Charge>& charges);

/// How to log in to a cluster.
struct Login {
  std::string user{};
  std::string address{};
  std::string host_key{};
};

}  // namespace muster
