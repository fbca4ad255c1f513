// The system's users and groups.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/system/privileges.h"

namespace velocity {

inline constexpr id_t kOverflowId = 65534;  // The kernel's, for "nobody" and "nogroup".

// A name or a number. A number needs no entry in the system's lists, as containers often have none.
std::optional<uid_t> find_user(const std::string& text);
std::optional<gid_t> find_group(const std::string& text);
// Nothing for a user without an entry.
std::optional<gid_t> own_group_of(uid_t uid);

// Remembers its answers, since a thousand applications may have one user, and the lists may be
// remote.
class Accounts {
 public:
  const Identity& identity_of(uid_t uid, gid_t gid);

 private:
  std::map<std::pair<uid_t, gid_t>, Identity> known_;
};

// By the kernel's own answer, with groups and ACLs.
bool can_read(const Identity& user, const std::string& file);
// The same for `mode` as in access(2). False only if permission is what is lacking.
bool is_permitted(const Identity& user, const std::string& path, int mode);

}  // namespace velocity
