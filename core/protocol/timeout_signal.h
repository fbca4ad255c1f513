// How a zygote tells a worker, at its instance's word, that its request has timed out. The worker
// logs where the script is and kills itself; one that does not is killed a moment later.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>

namespace velocity {

// Scripts have no use for it.
inline constexpr int kTimeoutSignal = SIGURG;

[[nodiscard]] inline bool send_timeout_signal(pid_t worker, std::uint32_t sequence) {
  return ::sigqueue(worker, kTimeoutSignal, {.sival_int = static_cast<int>(sequence)}) == 0;
}

}  // namespace velocity
