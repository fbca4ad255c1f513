#include "php/warmup/tracing/checkpoint.h"

#include <utility>

#include "php/warmup/tracing/call_hook.h"
#include "php/zend/frames.h"

namespace velocity {
namespace {

constexpr std::size_t kHashPrime = 1099511628211;  // FNV's.

// Set once, in the zygote or in a trial.
struct Awaited {
  Checkpoint checkpoint;
  void (*arrive)() = nullptr;
  std::uint32_t calls = 0;
} awaited;

decltype(zend_compile_file) compile_in_view = nullptr;
int files_being_compiled = 0;

bool is_awaited(const zend_function& function) {
  const std::string_view name = awaited.checkpoint.function.view();
  return is_named(function, name) && name_of(function) == name;
}

void count_call(zend_execute_data* call) {
  if (is_awaited(*call->func) && hash_stack(call) == awaited.checkpoint.stack_hash &&
      ++awaited.calls == awaited.checkpoint.ordinal) {
    awaited.arrive();
  }
}

zend_op_array* compile_unseen(zend_file_handle* file, int type) {
  const int handled_errors = std::exchange(EG(user_error_handler_error_reporting), 0);
  // Without OPcache, PHP would copy the value of a constant such as LARAVEL_START into the code.
  const std::uint32_t options = CG(compiler_options);
  CG(compiler_options) |= ZEND_COMPILE_NO_CONSTANT_SUBSTITUTION;
  ++files_being_compiled;
  zend_op_array* code = compile_in_view(file, type);
  --files_being_compiled;
  CG(compiler_options) = options;
  EG(user_error_handler_error_reporting) = handled_errors;
  return code;
}

}  // namespace

std::optional<std::size_t> hash_stack(const zend_execute_data* call) {
  const zend_internal_function& function = call->func->internal_function;
  if (!is_script_frame(call->prev_execute_data) || function.module == nullptr ||
      (function.fn_flags & (ZEND_ACC_ARENA_ALLOCATED | ZEND_ACC_CLOSURE)) != 0) {
    return std::nullopt;
  }
  std::size_t hash = std::hash<std::string>{}(name_of(*call->func));
  const auto mix = [&](std::size_t part) { hash = (hash ^ part) * kHashPrime; };
  for (const auto* frame = call->prev_execute_data; frame != nullptr;
       frame = script_caller_of(frame)) {
    mix(zend_string_hash_val(frame->func->op_array.filename));
    mix(frame->opline->lineno);
    // An anonymous class's name has a serial number.
    const zend_class_entry* owner = class_of(frame);
    if (owner != nullptr && (owner->ce_flags & ZEND_ACC_ANON_CLASS) == 0)
      mix(zend_string_hash_val(owner->name));
  }
  return hash;
}

void await_checkpoint(const Checkpoint& checkpoint, void (*arrive)()) {
  awaited = {checkpoint, arrive};
  hook_calls(is_awaited, count_call);
}

void hide_compiling_from_application() {
  compile_in_view = std::exchange(zend_compile_file, compile_unseen);
}

void show_compiling_to_application() { zend_compile_file = compile_in_view; }

bool is_compiling() { return files_being_compiled > 0; }

}  // namespace velocity
