#include "core/system/resource_limits.h"

#include <sys/resource.h>

#include <algorithm>

namespace velocity {
namespace {

rlimit limit_of(int resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit;
}

void set_soft_limit(int resource, rlim_t wanted) {
  rlimit limit = limit_of(resource);
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  ::setrlimit(resource, &limit);
}

rlim_t given_descriptor_limit() {
  static const rlim_t given = limit_of(RLIMIT_NOFILE).rlim_cur;
  return given;
}

}  // namespace

std::uint64_t hard_descriptor_limit() { return limit_of(RLIMIT_NOFILE).rlim_max; }

std::uint64_t hard_process_limit() { return limit_of(RLIMIT_NPROC).rlim_max; }

void raise_soft_limits() {
  given_descriptor_limit();
  set_soft_limit(RLIMIT_NOFILE, RLIM_INFINITY);
  set_soft_limit(RLIMIT_NPROC, RLIM_INFINITY);
}

void restore_descriptor_limit(std::uint64_t least) {
  set_soft_limit(RLIMIT_NOFILE, std::max<rlim_t>(given_descriptor_limit(), least));
}

}  // namespace velocity
