#include "api/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "os/acting.h"

namespace muster::api {
namespace {

namespace fs = std::filesystem;

// Each person's group is their own, so the group's rights matter only in a project's folder.
constexpr mode_t file_mode = 0664, folder_mode = 0775;

os::Acting as_caller(const Call& call) {
  std::vector<gid_t> groups;
  for (const auto& entry : call.people.roster()->projects_of(call.caller.user))
    groups.push_back(entry.second);
  return {static_cast<uid_t>(call.caller.uid), groups};
}

Error failure(int cause, std::string_view action, const os::Path& path) {
  using enum Error::Kind;
  const auto kind = cause == EACCES || cause == EPERM || cause == EROFS ? forbidden
                    : cause == ENOENT || cause == ENOTDIR               ? not_found
                    : cause == EEXIST || cause == ENOTEMPTY             ? conflict
                    : cause == EIO || cause == ENOSPC                   ? failed
                                                                        : input;
  return Error(fmt::format("cannot {} {}: {}", action, printable(path.string().substr(0, 500)),
                           std::generic_category().message(cause)),
               "", kind);
}

int must(long result, std::string_view action, const os::Path& path) {
  if (result < 0) throw failure(errno, action, path);
  return static_cast<int>(result);
}

os::Path asked_path(const Call& call, const std::string& path) {
  if (path.contains('\0')) throw input_error("a path holds a NUL");
  auto whole = (os::Path("/home") / call.caller.user / path).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

void check_inside(const Call& call, const os::Path& path) {
  const auto holds_it = [text = path.string() + "/"](const std::string& top) {
    return text.starts_with(top + "/");
  };
  // Reading the cluster's file for each entry of a folder would be slow.
  if (holds_it("/home") || holds_it("/shared")) return;
  if (const auto tops = top_folders(call); std::ranges::none_of(tops, holds_it))
    throw forbidden(fmt::format("only {} can be reached from here", listed(tops, SIZE_MAX)));
}

/// What is checked is the file that is held, so no link can be swapped in afterwards. /proc's links would
/// lead to files that other requests have open.
os::Fd reach(const Call& call, const os::Path& path, int flags = 0) {
  check_inside(call, path);
  open_how how{.flags = static_cast<std::uint64_t>(O_PATH | O_CLOEXEC | flags),
               .mode = 0,
               .resolve = RESOLVE_NO_MAGICLINKS};
  os::Fd held(must(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how), "open", path));
  check_inside(call, fs::read_symlink(held.path()));
  return held;
}

/// A name in a folder that is held.
struct Place {
  Place(const Call& call, const std::string& path) : asked(asked_path(call, path)) {
    if (asked.parent_path() == "/home") throw forbidden("a home cannot be changed as a whole");
    folder = reach(call, asked.parent_path(), O_DIRECTORY);
    must(::faccessat(folder.get(), ".", X_OK, AT_EACCESS), "enter", asked.parent_path());
    if (asked.filename().string().size() > NAME_MAX) throw failure(ENAMETOOLONG, "use", asked);
  }
  os::Path path() const { return folder.path() / asked.filename(); }
  bool is_taken() const { return fs::exists(fs::symlink_status(path())); }
  void check_free() const {
    if (is_taken()) throw conflict(fmt::format("{} already exists", printable(asked.string())));
  }

  os::Path asked;
  os::Fd folder;
};

constexpr std::string_view draft_prefix = ".muster-upload-";

/// Any other upload's draft was left by a controller that was stopped.
const std::string& own_draft_prefix() {
  static const auto prefix = std::string(draft_prefix) + os::random_hex(4);
  return prefix;
}

Entry entry_of(const os::Path& path, const struct stat& facts, bool link) {
  using enum Entry::Kind;
  return {path.filename(),
          S_ISDIR(facts.st_mode)   ? folder
          : S_ISREG(facts.st_mode) ? file
                                   : other,
          link,
          facts.st_size,
          facts.st_mtime,
          fmt::format("\"{:x}-{:x}.{:x}\"", facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec)};
}

struct stat facts_of(const os::Fd& held) {
  struct stat facts{};
  os::check(::fstat(held.get(), &facts), "look at a file");
  return facts;
}

/// A name for what `place` holds, beside it. The right to rename something is the right to delete it.
os::Path set_aside(const Place& place, std::string_view action) {
  auto aside = place.folder.path() / (".deleting-" + os::random_hex(8));
  must(::rename(place.path().c_str(), aside.c_str()), action, place.asked);
  return aside;
}

void erase(const Place& place) {
  // First, so that nothing inside it goes unless it can go itself.
  const auto doomed = set_aside(place, "delete");
  std::error_code refused;
  fs::remove_all(doomed, refused);
  if (refused) {
    ::rename(doomed.c_str(), place.path().c_str());
    throw failure(refused.value(), "delete all of", place.asked);
  }
}

/// False if they are on different file systems. What is replaced goes last, since links may make it `from`
/// itself.
bool rename_over(const Place& from, const Place& to) {
  if (::rename(from.path().c_str(), to.path().c_str()) == 0) return true;
  if (errno == EXDEV) return false;
  if (const int cause = errno;
      !to.is_taken() || !std::ranges::contains(std::array{EEXIST, ENOTEMPTY, EISDIR, ENOTDIR}, cause))
    throw failure(cause, "move", from.asked);
  const auto holder = fs::read_symlink(from.folder.path()).string() + "/";
  if (holder.starts_with((fs::read_symlink(to.folder.path()) / to.asked.filename() / "").string()))
    throw forbidden("a folder cannot be replaced by what is in it");
  const auto old = set_aside(to, "replace");
  if (::rename(from.path().c_str(), to.path().c_str()) < 0) {
    const int cause = errno;
    ::rename(old.c_str(), to.path().c_str());
    throw failure(cause, "move", from.asked);
  }
  fs::remove_all(old);
  return true;
}

os::Fd create(const os::Path& path, const os::Path& asked) {
  return os::Fd(must(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "write", asked));
}

/// Each step goes through `reach`. A library's walk could be led elsewhere by a link that is swapped in.
void copy_tree(const Call& call, const Place& from, const Place& to, bool deep) {
  call.caller_check()();
  const auto held = reach(call, from.asked, O_NOFOLLOW);
  const auto facts = facts_of(held);
  os::Fd made;
  if (S_ISLNK(facts.st_mode)) return fs::create_symlink(fs::read_symlink(from.path()), to.path());
  if (S_ISDIR(facts.st_mode)) {
    must(::faccessat(held.get(), ".", R_OK | X_OK, AT_EACCESS), "read", from.asked);
    must(::mkdir(to.path().c_str(), 0700), "make", to.asked);
    made = reach(call, to.asked, O_DIRECTORY | O_NOFOLLOW);
    for (const auto& each : deep ? fs::directory_iterator(held.path()) : fs::directory_iterator()) {
      const auto name = each.path().filename();
      if (name.string().starts_with(own_draft_prefix()))
        throw forbidden(fmt::format("{} is being written to", printable(from.asked.string())));
      copy_tree(call, Place(call, from.asked / name), Place(call, to.asked / name), deep);
    }
  } else if (S_ISREG(facts.st_mode)) {
    const os::Fd source(must(::open(held.path().c_str(), O_RDONLY | O_CLOEXEC), "read", from.asked));
    made = create(to.path(), from.asked);
    while (must(::sendfile(made.get(), source.get(), nullptr, 64U << 20), "copy", from.asked) > 0)
      call.caller_check()();
  } else {
    throw input_error(fmt::format("{} is not a plain file", printable(from.asked.string())));
  }
  // A folder keeps the project's group that it has inherited.
  ::chmod(made.path().c_str(), (facts.st_mode & 0777) | (facts_of(made).st_mode & S_ISGID));
  ::utimensat(AT_FDCWD, made.path().c_str(), std::array{facts.st_atim, facts.st_mtim}.data(), 0);
}

void copy_over(const Call& call, const Place& from, const Place& to, bool deep) {
  const Place draft(call, to.asked.parent_path() / (own_draft_prefix() + os::random_hex(8)));
  try {
    copy_tree(call, from, draft, deep);
    // Before a move deletes the original.
    must(::syncfs(os::open(to.folder.path(), O_RDONLY | O_DIRECTORY).get()), "save", to.asked);
    rename_over(draft, to);
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove_all(draft.path(), ignored);
    throw;
  }
}

}  // namespace

std::optional<Entry> entry_at(const Call& call, const std::string& path) try {
  const auto acting = as_caller(call);
  return entry_of(path, facts_of(reach(call, asked_path(call, path))), false);
} catch (const Error& error) {
  if (error.kind() != Error::Kind::not_found) throw;
  return std::nullopt;
}

Listing list_folder(const Call& call, const std::string& path, std::size_t at_most) {
  const auto acting = as_caller(call);
  Listing listing{asked_path(call, path)};
  const auto folder = reach(call, listing.path, O_DIRECTORY);
  std::error_code refused;
  fs::directory_iterator each(folder.path(), refused);
  if (refused) throw failure(refused.value(), "read", listing.path);
  for (; each != fs::directory_iterator() && listing.entries.size() < at_most; ++each) {
    const auto name = each->path().filename().string();
    if (name.starts_with(draft_prefix) && !name.starts_with(own_draft_prefix())) {
      fs::remove_all(*each, refused);
      if (!refused) continue;
    }
    struct stat facts{};
    ::lstat(each->path().c_str(), &facts);
    const bool link = S_ISLNK(facts.st_mode);
    if (link) ::stat(each->path().c_str(), &facts);
    listing.entries.push_back(entry_of(each->path(), facts, link));
  }
  listing.whole = each == fs::directory_iterator();
  return listing;
}

void make_folder(const Call& call, const std::string& path) {
  const auto acting = as_caller(call);
  const Place place(call, path);
  must(::mkdir(place.path().c_str(), folder_mode), "make", place.asked);
  fs::permissions(reach(call, place.asked, O_DIRECTORY | O_NOFOLLOW).path(), fs::perms::group_write,
                  fs::perm_options::add);
}

void store_file(const Call& call, const std::string& path, Existing existing, const os::http::Source& content,
                std::optional<std::time_t> modified) {
  const auto acting = as_caller(call);
  const Place place(call, path);
  const bool replaces = existing == Existing::replace;
  if (!replaces) place.check_free();
  const auto before = fs::symlink_status(place.path());
  if (fs::exists(before) && !fs::is_regular_file(before))
    throw conflict(
        fmt::format("{} is a folder or a link, and is not replaced", printable(place.asked.string())));
  if (fs::exists(before))
    must(::faccessat(AT_FDCWD, place.path().c_str(), W_OK, AT_EACCESS), "replace", place.asked);
  if (const auto room = fs::space(place.folder.path()).available; call.request.length > room)
    throw Error(fmt::format("the disk has room for only {}", format_bytes(static_cast<Bytes>(room))), "",
                Error::Kind::too_large);

  const auto draft = place.folder.path() / (own_draft_prefix() + os::random_hex(8));
  const auto file = create(draft, place.asked);
  try {
    content([&, check = call.caller_check()](std::string_view piece) {
      check(), os::write_all(file.get(), piece);
    });
    ::fchmod(file.get(), fs::is_regular_file(before)
                             ? static_cast<mode_t>(before.permissions() & fs::perms::all)
                             : file_mode);
    if (modified) ::futimens(file.get(), std::array{timespec{0, UTIME_OMIT}, timespec{*modified, 0}}.data());
    must(::fsync(file.get()), "save", place.asked);
    // A link fails if the name has been taken meanwhile. NFS has no rename that would.
    must(replaces ? ::rename(draft.c_str(), place.path().c_str())
                  : ::link(draft.c_str(), place.path().c_str()),
         "write", place.asked);
  } catch (const std::exception&) {
    ::unlink(draft.c_str());
    throw;
  }
  ::unlink(draft.c_str());
}

void copy_file(const Call& call, const std::string& from, const std::string& to, Existing existing,
               bool deep) {
  const auto acting = as_caller(call);
  const Place source(call, fs::read_symlink(reach(call, asked_path(call, from)).path())), target(call, to);
  if (existing == Existing::keep) target.check_free();
  copy_over(call, source, target, deep);
}

void move_file(const Call& call, const std::string& from, const std::string& to, Existing existing) {
  const auto acting = as_caller(call);
  const Place source(call, from), target(call, to);
  if (existing == Existing::keep) target.check_free();
  if (rename_over(source, target)) return;
  must(::faccessat(source.folder.get(), ".", W_OK, AT_EACCESS), "move", source.asked);
  copy_over(call, source, target, true);
  erase(source);
}

void delete_file(const Call& call, const std::string& path) {
  const auto acting = as_caller(call);
  erase(Place(call, path));
}

void check_writable(const Call& call, const std::string& path) {
  const auto acting = as_caller(call);
  const auto asked = asked_path(call, path);
  must(::faccessat(AT_FDCWD, reach(call, asked).path().c_str(), W_OK, AT_EACCESS), "write", asked);
}

OpenFile open_file(const Call& call, const std::string& path) {
  const auto acting = as_caller(call);
  const auto asked = asked_path(call, path);
  const auto held = reach(call, asked);
  const auto entry = entry_of(asked, facts_of(held), false);
  if (entry.kind != Entry::Kind::file)
    throw input_error(fmt::format("{} is not a plain file", printable(asked.string())));
  return {entry,
          std::make_shared<os::Fd>(must(::open(held.path().c_str(), O_RDONLY | O_CLOEXEC), "read", asked))};
}

std::string checked_folder(const Call& call, const std::string& path) {
  const auto acting = as_caller(call);
  const auto asked = asked_path(call, path);
  const auto folder = reach(call, asked, O_DIRECTORY);
  must(::faccessat(folder.get(), ".", X_OK, AT_EACCESS), "enter", asked);
  return fs::read_symlink(folder.path());
}

Strings top_folders(const Call& call) {
  Strings tops{"/home", "/shared"};
  for (const auto& files : call.cluster.store.spec().file_systems) tops.push_back(files.path);
  return tops;
}

}  // namespace muster::api
