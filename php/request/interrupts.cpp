#include "php/request/interrupts.h"

#include <sys/mman.h>

#include "core/base/text.h"
#include "php/request/request.h"
#include "php/request/timeout_handler.h"
#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

void (*next_interrupt_handler)(zend_execute_data*) = nullptr;  // pcntl has one.

void on_interrupt(zend_execute_data* frame) {
  if (const Request* request = current_request(); request && !request->response.is_disowned()) {
    die_if_timed_out();
    if (request->worker.watchdog != nullptr) request->worker.watchdog->on_interrupt();
  }
  if (next_interrupt_handler != nullptr) next_interrupt_handler(frame);
}

std::atomic<bool>* interrupts_are_harmless = nullptr;  // In shared memory.
decltype(zend_ini_entry::on_modify) set_jit_mode = nullptr;

// The function JIT leaves a loop for an interrupt without storing the variables that it holds in
// registers. A numeric mode has the digits CRTO: R is 0 without registers, T is 5 for tracing.
void note_jit_mode(const zend_string* setting) {
  const std::string_view mode = setting == nullptr ? "" : view_of(setting);
  const unsigned digits = parse_number<unsigned>(mode).value_or(0);
  if (equals_ignoring_case(mode, "function") || (digits / 100 % 10 != 0 && digits / 10 % 10 != 5)) {
    *interrupts_are_harmless = false;
  }
}

ZEND_INI_MH(on_jit_mode) {
  note_jit_mode(new_value);
  return set_jit_mode(entry, new_value, mh_arg1, mh_arg2, mh_arg3, stage);
}

}  // namespace

void install_interrupt_handler() {
  next_interrupt_handler = std::exchange(zend_interrupt_function, on_interrupt);
}

Result<const std::atomic<bool>*> watch_whether_interrupts_are_harmless() {
  void* memory = ::mmap(nullptr, sizeof(std::atomic<bool>), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return fail_errno("cannot map memory for Q.webserver.slowLog");
  interrupts_are_harmless = new (memory) std::atomic<bool>{true};
  zend_ini_entry* mode = find_ini_entry("opcache.jit");
  if (mode != nullptr && INI_INT("opcache.jit_buffer_size") != 0) {
    note_jit_mode(mode->value);
    set_jit_mode = std::exchange(mode->on_modify, on_jit_mode);  // A script may change it.
  }
  return interrupts_are_harmless;
}

}  // namespace velocity
