// What the kernel would let another user do with a file, by its mode bits and its POSIX ACL.
#pragma once

#include <sys/stat.h>

#include "core/system/privileges.h"

namespace velocity {

enum class Permission : unsigned { kRead = S_IROTH, kWrite = S_IWOTH, kSearch = S_IXOTH };

// `file` may be an O_PATH descriptor, and `status` is its own.
bool has_permission(const Identity& user, Permission wanted, int file, const struct stat& status);

}  // namespace velocity
