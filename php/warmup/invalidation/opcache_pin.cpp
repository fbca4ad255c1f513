#include "php/warmup/invalidation/opcache_pin.h"

#include <fcntl.h>

#include <algorithm>

#include "php/rewind/descriptors.h"
#include "php/zend/ini_entries.h"
#include "php/zend/series.h"

namespace velocity {
namespace {

bool is_opcache_lock(int descriptor) {
  const std::string path = descriptor_path(descriptor);
  return std::ranges::any_of(kOpcacheLockNames, [&](std::string_view name) {
    return path.find(name) != std::string::npos;
  });
}

}  // namespace

// OPcache restarts only when nobody holds a read lock on the second byte of its lock file. Its own
// locks are a process's, and go at the end of each request. This one is the open file's, which all
// forks share, so it also outlives the zygote.
Result<> pin_opcache() {
  const auto descriptors = list_descriptors();
  if (!descriptors) return fail(descriptors.error());
  const auto lock_file = std::ranges::find_if(*descriptors, is_opcache_lock);
  if (lock_file == descriptors->end()) {
    if (!is_ini_on("opcache.enable") || is_ini_on("opcache.file_cache_only")) return {};
    return fail(
        "cannot find OPcache's lock file, so a restart of the cache would corrupt the warmed "
        "state; allow memfd_create(), or run without Q.webserver.warmup");
  }
  struct flock in_use {
    .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 1, .l_len = 1
  };
  if (::fcntl(*lock_file, F_OFD_SETLK, &in_use) != 0) return fail_errno("cannot lock OPcache");
  return {};
}

}  // namespace velocity
