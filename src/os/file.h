#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace muster::os {

using Path = std::filesystem::path;

/// Throws an Error that says "cannot <action>: <errno's text>" if `result` is negative.
int check(long result, std::string_view action);

/// An owned file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  /// Leaves closing it to the caller.
  int release() { return std::exchange(fd_, -1); }

  /// A name for the open file that works whatever the rights on its parent folders.
  Path path() const { return "/proc/self/fd/" + std::to_string(fd_); }

 private:
  int fd_ = -1;
};

struct Pipe {
  Pipe();
  Fd read;
  Fd write;
};

/// open(2), closed on exec.
Fd open(const Path& path, int flags, mode_t mode = 0600);

/// Up to `limit` bytes from the current position.
std::string read_all(int fd, std::size_t limit = SIZE_MAX);
void write_all(int fd, std::string_view text);

std::string read_file(const Path& path, std::size_t limit = SIZE_MAX);

/// The last `limit` bytes; empty if there is no such file.
std::string read_tail(const Path& path, std::size_t limit);

/// Writes in place: for /proc, and for files that nobody reads yet.
void write_file(const Path& path, std::string_view text, mode_t mode = 0644);

enum class Sync { no, to_disk };

/// Readers see the old text or the new, whatever crashes when.
void replace_file(const Path& path, std::string_view text, mode_t mode = 0644, Sync sync = Sync::no);

/// Cuts a log that has passed `limit` bytes down to its newer half. Its writers must append.
void cap_log(const Path& path, std::size_t limit);

/// An exclusive POSIX lock, which ends with the process or the descriptor. Empty if another process has it
/// and `wait` is false.
Fd lock(const Path& path, bool wait);

/// The process that holds a POSIX lock on `path`. Unlike a stored process id, this cannot be stale.
std::optional<pid_t> lock_holder(const Path& path);

/// Unguessable hexadecimal text, two characters a byte.
std::string random_hex(std::size_t bytes);

}  // namespace muster::os
