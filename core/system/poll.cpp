#include "core/system/poll.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>

namespace velocity {
namespace {

bool wait_until_ready(pollfd watched, Time deadline) {
  constexpr std::chrono::seconds kSecond{1};
  for (;;) {
    const Duration left = std::max(deadline - Clock::now(), Duration::zero());
    const timespec limit{left / kSecond, std::chrono::nanoseconds{left % kSecond}.count()};
    const int ready = ::ppoll(&watched, 1, deadline == kNever ? nullptr : &limit, nullptr);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

}  // namespace

bool wait_until_readable(int descriptor, Time deadline) {
  return wait_until_ready({descriptor, POLLIN, 0}, deadline);
}

bool wait_until_writable(int descriptor, Time deadline) {
  return wait_until_ready({descriptor, POLLOUT, 0}, deadline);
}

}  // namespace velocity
