#include "php/warmup/boot/front_controller.h"

#include <Zend/zend_fibers.h>

#include "core/base/units.h"
#include "php/warmup/execution/attempt.h"

namespace velocity::front_controller {
namespace {

// What a process has by default. Only the pages in use cost memory.
constexpr std::size_t kStackBytes = 8 * kMiB;

// A context of PHP's fibers, but no Fiber: scripts cannot tell that they run on it.
struct Coroutine {
  std::string path;
  zend_file_handle script{};
  zend_fiber_context context{};
  zend_fiber_context* resumer = nullptr;
  int final_error_reporting = 0;
} coroutine;

void switch_to(zend_fiber_context* context) {
  zend_fiber_transfer transfer{.context = context};
  ZVAL_NULL(&transfer.value);
  zend_fiber_switch_context(&transfer);
}

void suspend() { switch_to(coroutine.resumer); }

void run(zend_fiber_transfer* transfer) {
  zend_vm_stack_init();
  EG(current_execute_data) = nullptr;
#ifdef ZEND_CHECK_STACK_LIMIT
  EG(stack_base) = zend_fiber_stack_base(coroutine.context.stack);
  EG(stack_limit) = zend_fiber_stack_limit(coroutine.context.stack);
#endif
  finishes([] { execute(coroutine.path); });
  coroutine.final_error_reporting = EG(error_reporting);
  transfer->context = coroutine.resumer;
}

}  // namespace

void execute(const std::string& path) {
  zend_file_handle& script = coroutine.script;
  zend_stream_init_filename(&script, path.c_str());
  script.primary_script = true;
  SG(options) |= SAPI_OPTION_NO_CHDIR;
  php_execute_script(&script);
  zend_destroy_file_handle(&script);
}

Result<> run_until(const std::string& path, const Checkpoint& checkpoint) {
  coroutine.path = path;
  await_checkpoint(checkpoint, suspend);
  Result<> ran = attempt([] {
    zend_fiber_init_context(&coroutine.context, &coroutine, run, kStackBytes);
    if (EG(exception) == nullptr) resume();
  });
  // It has been compiled. Left open, it would be opened again for each request.
  if (ran && is_suspended() && coroutine.script.in_list) {
    zend_destroy_file_handle(&coroutine.script);
    coroutine.script = {};
  }
  if (!ran || is_suspended()) return ran;
  return fail(
      "took another course than in its trial; a class in Q.webserver.warmupTrust may not do the "
      "same each time");
}

bool is_suspended() { return coroutine.context.status == ZEND_FIBER_STATUS_SUSPENDED; }

void resume() {
  coroutine.resumer = EG(current_fiber_context);
  switch_to(&coroutine.context);
  // Each context has its own, and shutdown functions expect the script's.
  if (!is_suspended()) EG(error_reporting) = coroutine.final_error_reporting;
}

}  // namespace velocity::front_controller
