#include "php/slow_log/bare_thread.h"

#include <sched.h>
#include <sys/mman.h>

#include <csignal>

namespace velocity {
namespace {

constexpr std::size_t kBareStackBytes = 128 * kKiB;
// On each side of the thread pointer. Only errno is written there, by syscall().
constexpr std::size_t kThreadLocalBytes = 64 * kKiB;

struct BareThread {
  void* self;  // As the first word of a thread's record must be.
  int (*run)(void*);
  void* argument;
};

int enter_bare_thread(void* record) {
  // Its copies would keep files open, and locked, that the worker closes.
  ::syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
  const auto& thread = *static_cast<BareThread*>(record);
  return thread.run(thread.argument);
}

}  // namespace

// The mapping lasts as long as the process.
Result<> start_bare_thread(int (*run)(void*), void* argument) {
  constexpr std::size_t kBytes = kBareStackBytes + 2 * kThreadLocalBytes;
  void* memory = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return fail_errno("cannot map a thread's stack");
  ::madvise(memory, kBytes, MADV_NOHUGEPAGE);
  char* stack_top = static_cast<char*>(memory) + kBareStackBytes;
  void* record = stack_top + kThreadLocalBytes;
  new (record) BareThread{record, run, argument};

  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, &before);
  const int id =
      ::clone(enter_bare_thread, stack_top, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS,
              record, nullptr, record);
  ::sigprocmask(SIG_SETMASK, &before, nullptr);
  if (id < 0) return fail_errno("cannot start a thread");
  return {};
}

}  // namespace velocity
