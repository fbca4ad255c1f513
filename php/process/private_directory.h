// A directory for one user alone, inside one that several share, such as /tmp.
#pragma once

#include <string>

#include "core/system/fd.h"
#include "core/system/privileges.h"

namespace velocity {

// In both, the others are all but root and `user`, and a group may hold any of them.
bool may_others_list(const std::string& directory, uid_t user);
// Whether they could move an entry of the user's away, and put their own in its place.
bool may_others_replace_entries(const std::string& directory, uid_t user);

struct PrivateDirectory {
  std::string path;
  Fd lock;  // While it is held, systemd-tmpfiles does not remove the directory for being old.
};

// Makes it as `owner`, unless it exists. The error's code is EEXIST if something else has its name,
// and otherwise says why it cannot be made.
Result<PrivateDirectory> claim_private_directory(const std::string& parent, const Identity& owner);

}  // namespace velocity
