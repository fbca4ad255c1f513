// Keeps Debian's sessionclean from removing sessions that are still to last. It knows nothing of
// this server's session.gc_maxlifetime, and removes each file whose ctime is 24 minutes old. So
// this renews the ctime, and leaves the mtime, which says when PHP last used the session.
#pragma once

#include <optional>

#include "core/protocol/control.h"
#include "core/system/privileges.h"
#include "instances/supervisor/process/children.h"
#include "uring/loop.h"

namespace velocity {

class SessionKeeper {
 public:
  // `application` is for the log, and must outlive it.
  SessionKeeper(uring::Loop& loop, Children& children, std::string_view application);

  // Does nothing unless the sessions need it.
  void start(const control::SessionFiles& sessions, const Identity& worker);

 private:
  void fork_renewal();
  void report(int error);

  Children& children_;
  std::string_view application_;
  std::string directory_;
  std::chrono::seconds lifetime_{};
  Identity worker_;
  uring::Timer next_;
  std::optional<Child> renewal_;
  bool has_warned_ = false;
};

}  // namespace velocity
