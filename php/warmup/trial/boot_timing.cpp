#include "php/warmup/trial/boot_timing.h"

#include <Zend/zend_exceptions.h>

#include "php/warmup/tracing/call_hook.h"
#include "php/warmup/tracing/file_access.h"
#include "php/warmup/trial/builtins.h"
#include "php/warmup/trial/engine_hooks.h"
#include "php/zend/frames.h"

namespace velocity {
namespace {

// A step may wait in a loop for what it is not allowed to see.
constexpr zend_long kTimedSecondsMax = 2;

// Set once, in the throwaway process.
struct Stopwatch {
  const BootRules* rules = nullptr;
  const SeenFiles* seen = nullptr;
  Duration* total = nullptr;
  bool is_booting = false;
  bool has_started = false;
  int pauses = 0;
  Duration since{};
  decltype(zend_autoload) autoload = nullptr;
  decltype(zend_compile_file) compile = nullptr;
} stopwatch;

Duration processor_time() {
  timespec now{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec};
}

void add_lap() {
  if (stopwatch.has_started && stopwatch.pauses == 0) {
    *stopwatch.total += processor_time() - stopwatch.since;
  }
}

template <class Work>
auto off_the_clock(Work work) {
  add_lap();
  ++stopwatch.pauses;
  auto result = work();
  --stopwatch.pauses;
  stopwatch.since = processor_time();
  return result;
}

[[noreturn]] void stop_timing() {
  add_lap();
  ::_exit(EXIT_SUCCESS);
}

void abandon_step() {
  if (stopwatch.has_started && EG(exception) == nullptr) zend_throw_unwind_exit();
}

void refuse_side_effect(zend_execute_data* call) {
  if (!stopwatch.has_started) return;
  const auto operation = off_the_clock([&] { return judge_builtin(call); });
  if (operation &&
      (operation->kind == Impurity::kOutside || operation->what.starts_with("session_"))) {
    abandon_step();
  }
}

// Nothing is refused before the cut, so no other code than the trial's may run there.
void hold_to_trial(const char* path, FileAspect aspect) {
  if (!stopwatch.has_started && !stopwatch.seen->agrees(absolute_path(path), aspect)) {
    ::_exit(EXIT_FAILURE);
  }
}

void execute_timed(zend_execute_data* frame) {
  const BootRules& rules = *stopwatch.rules;
  const bool is_boot_method = rules.runs_boot(frame) && !std::exchange(stopwatch.is_booting, true);
  const bool is_step =
      std::ranges::any_of(rules.steps,
                          [&](const std::string& step) { return belongs_to(frame, step); }) &&
      rules.find_step(frame->prev_execute_data) == nullptr;
  zval* result = frame->return_value;
  const bool is_generator = (frame->func->common.fn_flags & ZEND_ACC_GENERATOR) != 0;
  execute_ex(frame);
  if (is_boot_method) stop_timing();
  if (EG(exception) == nullptr || !stopwatch.has_started || !is_step || is_generator) return;
  EG(exception) = nullptr;
  if (result != nullptr) ZVAL_NULL(result);
}

void start_timing() {
  zend_set_timeout(kTimedSecondsMax, true);
  stopwatch.has_started = true;
  stopwatch.since = processor_time();
}

}  // namespace

Result<Duration> time_rest_of_boot(const std::function<void()>& boot, const BootRules& rules,
                                   const Checkpoint& cut, const SeenFiles& seen) {
  return find_out_in_child<Duration>([&](Duration& total) {
    stopwatch = {&rules, &seen, &total};
    install_engine_hooks({.execute_script = execute_timed,
                          .execute_builtin = nullptr,
                          .before_socket = abandon_step});
    replace_file_listener(
        {.on_read = hold_to_trial,
         .on_write = [](const char* /*path*/, FileChange /*change*/) { abandon_step(); }});
    stopwatch.autoload = std::exchange(zend_autoload, [](zend_string* name, zend_string* key) {
      return off_the_clock([&] { return stopwatch.autoload(name, key); });
    });
    stopwatch.compile = std::exchange(zend_compile_file, [](zend_file_handle* file, int type) {
      return off_the_clock([&] { return stopwatch.compile(file, type); });
    });
    zend_error_cb = [](int type, zend_string* /*file*/, std::uint32_t /*line*/,
                       zend_string* /*message*/) {
      if ((type & E_FATAL_ERRORS) != 0) stop_timing();
    };
    // In this order, since the call at the cut may be the one to refuse.
    if (cut) await_checkpoint(cut, start_timing);
    hook_calls(may_be_impure, refuse_side_effect);
    if (!cut) start_timing();
    finishes(boot);
    stop_timing();
  });
}

}  // namespace velocity
