// Decides whom instances and workers run as.
#pragma once

#include <string>

#include "core/base/result.h"
#include "core/settings/settings.h"
#include "core/system/privileges.h"

namespace velocity {

struct WorkerIdentity {
  Identity identity;
  std::string origin;  // Such as "--user" or "owner of the document root".
};

// Started as root: the configured user and group, else the document root's, else www-data or nobody
// in place of root. Started as anyone else: that user, since no change is possible.
// On a reload, `serving` stands in for the root's owner: whoever can swap the root, PHP included,
// must not thereby choose the user.
Result<WorkerIdentity> choose_worker_identity(const Settings& settings, const Identity* serving);

// Only a process of that user gets the kernel's own answer, with groups and ACLs, so this forks.
bool can_read(const Identity& worker, const std::string& file);

}  // namespace velocity
