// Giving up root, and ending with the supervisor.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/base/result.h"

namespace velocity {

// Whom instances and workers run as.
struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;  // Supplementary.
  std::string user;
  std::string group;
  std::string home;
};

// Takes on `identity` for good when started as root, and checks that root cannot be regained.
// The caller must end on failure.
Result<> become(const Identity& identity);

// Drops every capability and the means to gain one, even as uid 0, and shuts out ptrace.
Result<> renounce_capabilities();

// Asks for SIGKILL at the death of `parent`. A change of user clears the request, so this comes
// after become().
Result<> die_with_parent(pid_t parent);

}  // namespace velocity
