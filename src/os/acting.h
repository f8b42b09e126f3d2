#pragma once

#include <sys/types.h>

#include <vector>

namespace muster::os {

/// While it lives, this thread has one user's rights and no more. Other threads keep their own. It does
/// nothing in a process that is not root's. The thread must start no program meanwhile.
class Acting {
 public:
  /// The user's own group has their number.
  Acting(uid_t user, const std::vector<gid_t>& groups);
  Acting(const Acting&) = delete;
  Acting& operator=(const Acting&) = delete;
  ~Acting();

 private:
  bool switched_;
};

}  // namespace muster::os
