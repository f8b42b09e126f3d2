#pragma once

#include "api/call.h"

/// Files, with the caller's rights. A path may be relative to their home. Wherever links lead, only /home and
/// /shared are reached.
namespace muster::api {

struct Entry {
  enum class Kind { folder, file, other };

  std::string name;
  Kind kind;  ///< like the rest, of what a link leads to
  bool link;
  std::int64_t size;
  std::time_t modified;
  std::string version;  ///< an ETag
};
constexpr auto names(Entry::Kind) { return "folder file other"; }

/// Nothing if there is none.
std::optional<Entry> entry_at(const Call& call, const std::string& path);

struct Listing {
  os::Path path;
  std::vector<Entry> entries{};
  bool whole = true;
};

Listing list_folder(const Call& call, const std::string& path, std::size_t at_most);

struct OpenFile : Entry {
  std::shared_ptr<os::Fd> fd;
};

/// A plain file, for reading.
OpenFile open_file(const Call& call, const std::string& path);

/// A folder that the caller can enter. Returns where it really is.
std::string checked_folder(const Call& call, const std::string& path);

void check_writable(const Call& call, const std::string& path);

enum class Existing { keep, replace };

// What these three make appears whole or not at all. What is in the way and is kept is a conflict.

void store_file(const Call& call, const std::string& path, Existing existing, const os::http::Source& content,
                std::optional<std::time_t> modified = {});
/// A folder comes with what is in it, if `deep`. Links in it stay links.
void copy_file(const Call& call, const std::string& from, const std::string& to, Existing existing,
               bool deep);
void move_file(const Call& call, const std::string& from, const std::string& to, Existing existing);

void make_folder(const Call& call, const std::string& path);
void delete_file(const Call& call, const std::string& path);

/// All that can be reached lies in these.
Strings top_folders(const Call& call);

}  // namespace muster::api
