// Decides whom instances run as.
#pragma once

#include <set>

#include "instances/supervisor/users/accounts.h"

namespace velocity {

// Where applications run as different users: the account "velocity", or else an id that nobody has.
// With `groups`, it can read the applications' static files where others cannot.
Identity choose_instance_user(const std::set<uid_t>& taken, const std::set<gid_t>& groups,
                              Accounts& accounts);

}  // namespace velocity
