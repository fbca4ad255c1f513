#include "php/warmup/opcache_hold.h"

#include <fcntl.h>

#include "php/rewind/descriptors.h"

namespace velocity {

// OPcache restarts only when nobody holds a read lock on the second byte of its lock file. Its own
// locks are a process's, and go at the end of each request. This one is the open file's, which all
// forks share, so it also outlives the zygote.
Result<> hold_opcache() {
  const auto descriptors = list_descriptors();
  if (!descriptors) return fail(descriptors.error());
  for (const int number : *descriptors) {
    if (descriptor_path(number).find("/.ZendSem.") == std::string::npos) continue;
    struct flock in_use {
      .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 1, .l_len = 1
    };
    if (::fcntl(number, F_OFD_SETLK, &in_use) != 0) return fail_errno("cannot lock OPcache");
  }
  return {};
}

}  // namespace velocity
