#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace muster {

/// A failure that a person will read: what happened and why, then what to do next.
class Error : public std::runtime_error {
 public:
  enum class Kind {
    failed,       ///< exit status 1
    input,        ///< bad usage or input: exit status 2
    not_found,    ///< the user named something that does not exist: exit status 2
    unavailable,  ///< the other side is not there now, and the same call may work later: exit status 1
    anonymous,    ///< the caller has no valid identity
    forbidden,    ///< the caller's identity does not allow it
    conflict,     ///< something that exists is in the way: exit status 2
    too_large,    ///< exit status 2
    throttled,
  };

  explicit Error(const std::string& message, std::string remedy = {}, Kind kind = Kind::failed)
      : std::runtime_error(message), remedy_(std::move(remedy)), kind_(kind) {}

  const std::string& remedy() const { return remedy_; }
  Kind kind() const { return kind_; }

 private:
  std::string remedy_;
  Kind kind_;
};

inline Error input_error(const std::string& message, std::string remedy = {}) {
  return Error(message, std::move(remedy), Error::Kind::input);
}

inline Error not_found(const std::string& message, std::string remedy = {}) {
  return Error(message, std::move(remedy), Error::Kind::not_found);
}

inline Error unavailable(const std::string& message, std::string remedy = {}) {
  return Error(message, std::move(remedy), Error::Kind::unavailable);
}

inline Error anonymous(const std::string& message = "you are not signed in",
                       std::string remedy = "Sign in, or send an API token.") {
  return Error(message, std::move(remedy), Error::Kind::anonymous);
}

inline Error forbidden(const std::string& message, std::string remedy = {}) {
  return Error(message, std::move(remedy), Error::Kind::forbidden);
}

inline Error conflict(const std::string& message, std::string remedy = {}) {
  return Error(message, std::move(remedy), Error::Kind::conflict);
}

}  // namespace muster
