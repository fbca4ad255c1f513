#include "php/zygote/apcu_check.h"

#include <poll.h>
#include <sys/wait.h>

#include <csignal>

#include "core/system/pipe.h"
#include "php/zend/extension_api.h"
#include "php/zend/modules.h"

namespace velocity {
namespace {

constexpr int kApcuPatienceMilliseconds = 2000;

// The first call takes the lock of the entries, and the second that of the allocator.
[[noreturn]] void take_apcu_locks(const Identity& identity, pid_t zygote) {
  if (become(identity) && die_with_parent(zygote)) {
    PS(auto_start) = false;
    finishes([] {
      if (php_request_startup() != SUCCESS) return;
      zend_eval_string("@apcu_delete('velocity: no such key'); @apcu_sma_info();", nullptr,
                       "velocity");
    });
  }
  ::_exit(EXIT_SUCCESS);
}

}  // namespace

bool is_apcu_locked(const Identity& identity) {
  if (find_extension("apcu") == nullptr) return false;
  auto pipe = make_pipe();
  const pid_t zygote = ::getpid();
  const pid_t child = pipe ? ::fork() : -1;
  if (child < 0) return false;
  if (child == 0) take_apcu_locks(identity, zygote);

  pipe->writer = Fd{};
  pollfd exit{pipe->reader.borrow(), POLLIN, 0};
  const bool hangs = ::poll(&exit, 1, kApcuPatienceMilliseconds) == 0;
  if (hangs) ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  return hangs;
}

}  // namespace velocity
