// A thread that the C library does not know of. All its state lies in a mapping of its own, so a
// rewind does not touch it, and malloc goes on without locks.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "core/base/result.h"
#include "core/base/units.h"

namespace velocity {

// `run` never returns. It may call syscall(), read the clock and use its stack, but not the heap,
// locks or thread-local variables. It gets no signal, and has no descriptor above standard error.
Result<> start_bare_thread(int (*run)(void*), void* argument);

// A value that such a thread and the first wait on. `Value` is an enum of 32 bits.
template <class Value>
class Futex : public std::atomic<Value> {
  static_assert(sizeof(Value) == sizeof(std::uint32_t));

 public:
  using std::atomic<Value>::atomic;

  bool change(Value from, Value to) { return this->compare_exchange_strong(from, to); }

  void wait_while(Value value, Time deadline = kNever) {
    const auto since_boot = deadline.time_since_epoch();
    const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
    const timespec until{seconds.count(), std::chrono::nanoseconds{since_boot - seconds}.count()};
    while (this->load() == value && Clock::now() < deadline) {
      ::syscall(SYS_futex, this, FUTEX_WAIT_BITSET_PRIVATE, value,
                deadline == kNever ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
    }
  }
  void wake() { ::syscall(SYS_futex, this, FUTEX_WAKE_PRIVATE, 1); }
};

}  // namespace velocity
