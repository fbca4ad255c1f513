#include "instances/supervisor/users/instance_user.h"

#include <grp.h>

namespace velocity {

Identity choose_instance_user(const std::set<uid_t>& taken, const std::set<gid_t>& groups,
                              Accounts& accounts) {
  uid_t uid = find_user("velocity").value_or(0);
  if (uid == 0 || taken.contains(uid)) {
    // A container may have no ids above these.
    uid = kOverflowId - 1;
    while (taken.contains(uid) || groups.contains(uid) || own_group_of(uid) ||
           ::getgrgid(uid) != nullptr)
      --uid;
  }

  Identity identity = accounts.identity_of(uid, own_group_of(uid).value_or(uid));
  std::set<gid_t> all = groups;
  all.insert(identity.groups.begin(), identity.groups.end());
  all.erase(0);
  identity.groups.assign(all.begin(), all.end());
  return identity;
}

}  // namespace velocity
