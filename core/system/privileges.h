// Giving up root, and ending with the supervisor.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/base/result.h"

namespace velocity {

// Whom a process runs as.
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

// While it lives, a process of root's has only that user's rights to files. For one thread only.
class FileAccessAs {
 public:
  explicit FileAccessAs(const Identity& identity);
  FileAccessAs(const FileAccessAs&) = delete;
  FileAccessAs& operator=(const FileAccessAs&) = delete;
  ~FileAccessAs();

  // False if the change was refused, so that the process still has its own rights.
  explicit operator bool() const { return is_in_force_; }

 private:
  std::vector<gid_t> own_groups_;
  bool is_in_force_ = true;
};

// Drops every capability and the means to gain one, even as uid 0, and shuts out ptrace.
Result<> renounce_capabilities();

// Asks for SIGKILL at the death of `parent`. A change of user clears the request, so this comes
// after become().
Result<> die_with_parent(pid_t parent);

}  // namespace velocity
