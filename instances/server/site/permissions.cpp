#include "instances/server/site/permissions.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <span>

namespace velocity {
namespace {

constexpr std::size_t kAclEntriesMax = 512;  // More than a block of ext4 holds.

struct StoredAcl {
  posix_acl_xattr_header header;
  std::array<posix_acl_xattr_entry, kAclEntriesMax> entries;
};

bool is_in_group(const Identity& user, gid_t group) {
  return group == user.gid || std::ranges::count(user.groups, group) > 0;
}

// As in acl(5), for a user who is not the owner. The mode's group bits are the mask.
bool acl_grants(std::span<const posix_acl_xattr_entry> acl, const Identity& user, unsigned bit,
                const struct stat& status) {
  const bool passes_mask = (status.st_mode & (bit << 3)) != 0;
  bool names_a_group = false;
  bool grants_a_group = false;
  for (const posix_acl_xattr_entry& entry : acl) {
    const unsigned tag = le16toh(entry.e_tag);
    const id_t id = tag == ACL_GROUP_OBJ ? status.st_gid : le32toh(entry.e_id);
    const bool grants = passes_mask && (le16toh(entry.e_perm) & bit) != 0;
    if (tag == ACL_USER && id == user.uid) return grants;
    if ((tag == ACL_GROUP_OBJ || tag == ACL_GROUP) && is_in_group(user, id)) {
      names_a_group = true;
      grants_a_group |= grants;
    }
  }
  return names_a_group ? grants_a_group : (status.st_mode & bit) != 0;
}

}  // namespace

bool has_permission(const Identity& user, Permission wanted, int file, const struct stat& status) {
  const auto bit = static_cast<unsigned>(wanted);
  if (user.uid == 0) return true;
  if (status.st_uid == user.uid) return (status.st_mode & (bit << 6)) != 0;

  // The kernel too ignores an ACL whose mask is empty.
  if ((status.st_mode & S_IRWXG) != 0) {
    StoredAcl acl;
    const ssize_t bytes = ::getxattr(fmt::format("/proc/self/fd/{}", file).c_str(),
                                     "system.posix_acl_access", &acl, sizeof acl);
    if (bytes > 0) {
      const std::size_t count = (bytes - sizeof acl.header) / sizeof acl.entries.front();
      return acl_grants(std::span{acl.entries}.first(count), user, bit, status);
    }
    if (bytes < 0 && errno != ENODATA && errno != ENOTSUP) return false;
  }
  return (status.st_mode & (is_in_group(user, status.st_gid) ? bit << 3 : bit)) != 0;
}

}  // namespace velocity
