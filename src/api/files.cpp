#include "api/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "os/acting.h"
#include "os/web.h"

namespace muster::api {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_entries = 20'000;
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
  auto whole = (os::Path("/home") / call.caller.user / path).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

void check_inside(const os::Path& path) {
  const auto text = path.string() + "/";
  if (!text.starts_with("/home/") && !text.starts_with("/shared/"))
    throw forbidden("only /home and /shared can be reached from here");
}

/// What is checked is the file that is held, so no link can be swapped in afterwards. /proc's links would
/// lead to files that other requests have open.
os::Fd reach(const os::Path& path, int flags = 0) {
  check_inside(path);
  open_how how{.flags = static_cast<std::uint64_t>(O_PATH | O_CLOEXEC | flags),
               .mode = 0,
               .resolve = RESOLVE_NO_MAGICLINKS};
  os::Fd held(must(::syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how), "open", path));
  check_inside(fs::read_symlink(held.path()));
  return held;
}

/// A name in a folder that is held.
struct Place {
  Place(const Call& call, const char* parameter)
      : asked(asked_path(call, call.request.parameter(parameter))) {
    if (call.request.parameter(parameter).empty()) throw input_error(fmt::format("{} is missing", parameter));
    if (asked.parent_path() == "/home") throw forbidden("a home cannot be changed as a whole");
    folder = reach(asked.parent_path(), O_DIRECTORY);
    must(::faccessat(folder.get(), ".", X_OK, AT_EACCESS), "enter", asked.parent_path());
    if (asked.filename().string().size() > NAME_MAX) throw failure(ENAMETOOLONG, "use", asked);
  }
  os::Path path() const { return folder.path() / asked.filename(); }
  void check_free() const {
    if (fs::exists(fs::symlink_status(path())))
      throw conflict(fmt::format("{} already exists", printable(asked.string())));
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

Json entry_view(const os::Path& path) {
  struct stat own{};
  ::lstat(path.c_str(), &own);
  auto target = own;
  if (S_ISLNK(own.st_mode)) ::stat(path.c_str(), &target);
  return {{"name", path.filename()},
          {"kind", S_ISDIR(target.st_mode)   ? "folder"
                   : S_ISREG(target.st_mode) ? "file"
                                             : "other"},
          {"link", S_ISLNK(own.st_mode)},
          {"size", target.st_size},
          {"modified", target.st_mtime}};
}

Response list_folder(const Call& call) {
  const auto acting = as_caller(call);
  const auto path = asked_path(call, call.request.parameter("path"));
  const auto folder = reach(path, O_DIRECTORY);
  auto entries = Json::array();
  std::error_code refused;
  fs::directory_iterator each(folder.path(), refused);
  if (refused) throw failure(refused.value(), "read", path);
  for (; each != fs::directory_iterator() && entries.size() < most_entries; ++each) {
    const auto name = each->path().filename().string();
    if (!name.starts_with(draft_prefix) || name.starts_with(own_draft_prefix()) ||
        !fs::remove(*each, refused))
      entries.push_back(entry_view(each->path()));
  }
  return json_response(
      {{"path", path}, {"whole", each == fs::directory_iterator()}, {"entries", std::move(entries)}});
}

Response make_folder(const Call& call) {
  const auto acting = as_caller(call);
  const Place place(call, "path");
  must(::mkdir(place.path().c_str(), folder_mode), "make", place.asked);
  fs::permissions(reach(place.asked, O_DIRECTORY | O_NOFOLLOW).path(), fs::perms::group_write,
                  fs::perm_options::add);
  return json_response(Json::object());
}

/// The first byte and the one after the last. Nothing for a header that may be ignored.
std::optional<std::pair<std::int64_t, std::int64_t>> range_in(const std::string& header, std::int64_t size) {
  const auto ends = split(std::string_view(header).substr(header.find('=') + 1), "-");
  if (!header.starts_with("bytes=") || ends.size() != 2) return std::nullopt;
  const auto first = parse_integer(ends[0]), last = parse_integer(ends[1]);
  if (ends[0].empty() && last) return std::pair(size - std::min(*last, size), size);
  if (!first || (!ends[1].empty() && last < first)) return std::nullopt;
  return std::pair(*first, std::min(last.value_or(size), size - 1) + 1);
}

Response download(const Call& call) {
  const auto& request = call.request;
  const auto file = open_file(call, request.parameter("path"));
  const auto name = os::web::escape(os::Path(request.parameter("path")).filename().string());
  Response response{.type = "application/octet-stream",
                    .headers = {{"content-disposition", "attachment; filename*=UTF-8''" + name},

                                {"accept-ranges", "bytes"},
                                {"etag", file.version}},
                    .length = static_cast<std::uint64_t>(file.size)};
  const bool unchanged = request.header("if-range").empty() || request.header("if-range") == file.version;
  if (const auto range = range_in(request.header("range"), file.size); range && unchanged) {
    const auto [from, to] = *range;
    response.status = from < to ? 206 : 416;
    response.length = std::max<std::int64_t>(to - from, 0);
    response.headers["content-range"] =
        fmt::format("bytes {}/{}", from < to ? fmt::format("{}-{}", from, to - 1) : "*", file.size);
    ::lseek(file.fd->get(), from, SEEK_SET);
  }
  response.stream = [fd = file.fd, length = response.length, check = call.caller_check()](const auto& sink) {
    for (auto left = length; left > 0;) {
      check();
      const auto piece = os::read_all(fd->get(), std::min<std::uint64_t>(left, 256U << 10));
      if (piece.empty()) throw Error("the file has shrunk");
      sink(piece);
      left -= piece.size();
    }
  };
  return response;
}

Response upload(const Call& call) {
  const auto acting = as_caller(call);
  const Place place(call, "path");
  const bool replaces = call.request.parameter("existing") == "replace";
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
  const os::Fd file(
      must(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "write", place.asked));
  try {
    call.request.unread([&, check = call.caller_check()](std::string_view piece) {
      check(), os::write_all(file.get(), piece);
    });
    ::fchmod(file.get(), fs::is_regular_file(before)
                             ? static_cast<mode_t>(before.permissions() & fs::perms::all)
                             : file_mode);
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
  return json_response(Json::object());
}

Response move_file(const Call& call) {
  const auto acting = as_caller(call);
  const Place from(call, "path"), to(call, "to");
  to.check_free();
  const int moved = ::rename(from.path().c_str(), to.path().c_str());
  if (moved < 0 && errno == EXDEV)
    throw input_error("files cannot be moved between /home and /shared from here", "Use mv in the terminal.");
  must(moved, "move", from.asked);
  return json_response(Json::object());
}

Response delete_file(const Call& call) {
  const auto acting = as_caller(call);
  const Place place(call, "path");
  // The right to rename it is the right to delete it. Without that, nothing inside it must go either.
  const auto doomed = place.folder.path() / (".deleting-" + os::random_hex(8));
  must(::rename(place.path().c_str(), doomed.c_str()), "delete", place.asked);
  std::error_code refused;
  fs::remove_all(doomed, refused);
  if (refused) {
    ::rename(doomed.c_str(), place.path().c_str());
    throw failure(refused.value(), "delete all of", place.asked);
  }
  return json_response(Json::object());
}

}  // namespace

OpenFile open_file(const Call& call, const std::string& path) {
  const auto acting = as_caller(call);
  const auto asked = asked_path(call, path);
  const auto held = reach(asked);
  struct stat facts{};
  if (::fstat(held.get(), &facts) < 0 || !S_ISREG(facts.st_mode))
    throw input_error(fmt::format("{} is not a plain file", printable(asked.string())));
  auto file =
      std::make_shared<os::Fd>(must(::open(held.path().c_str(), O_RDONLY | O_CLOEXEC), "read", asked));
  return {std::move(file), facts.st_size,
          fmt::format("\"{:x}-{:x}.{:x}\"", facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec)};
}

std::string checked_folder(const Call& call, const std::string& path) {
  const auto acting = as_caller(call);
  const auto asked = asked_path(call, path);
  const auto folder = reach(asked, O_DIRECTORY);
  must(::faccessat(folder.get(), ".", X_OK, AT_EACCESS), "enter", asked);
  return fs::read_symlink(folder.path());
}

Handlers file_handlers() {
  return {{"list_folder", list_folder}, {"make_folder", make_folder}, {"download", download},
          {"upload", upload},           {"move_file", move_file},     {"delete_file", delete_file}};
}

}  // namespace muster::api
