#include "php/warmup/trial/engine_hooks.h"

#include <Zend/zend_closures.h>
#include <Zend/zend_vm.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <map>

#include "core/system/privileges.h"
#include "core/system/process.h"
#include "php/warmup/tracing/opcache_bypass.h"
#include "php/zend/extension_api.h"
#include "php/zend/series.h"

namespace velocity {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): as deep as closures are nested.
void rehook(const zend_op_array& function) {
  const std::span code{function.opcodes, function.last};
  if (function.refcount == nullptr) make_private(code);
  for (zend_op& opline : code) {
    // These are the calls that do not look for a hook.
    if (opline.opcode == ZEND_DO_ICALL || opline.opcode == ZEND_DO_UCALL ||
        opline.opcode == ZEND_DO_FCALL_BY_NAME) {
      opline.opcode = ZEND_DO_FCALL;
    }
    zend_vm_set_opcode_handler(&opline);
  }
  for (const auto* inner : std::span{function.dynamic_func_defs, function.num_dynamic_func_defs}) {
    rehook(*inner);
  }
}

void rehook_all(HashTable* functions) {
  void* entry = nullptr;
  ZEND_HASH_MAP_FOREACH_PTR(functions, entry) {
    const auto& function = *static_cast<zend_function*>(entry);
    if (function.type == ZEND_USER_FUNCTION) rehook(function.op_array);
  }
  ZEND_HASH_FOREACH_END();
}

void hook_sockets(void (*before_socket)()) {
  static std::map<std::string, php_stream_transport_factory> factories;
  static void (*const hook)() = before_socket;
  const php_stream_transport_factory open_hooked = [](const char* protocol, std::size_t bytes,
                                                      auto... rest) {
    hook();
    return EG(exception) != nullptr ? nullptr
                                    : factories.at({protocol, bytes})(protocol, bytes, rest...);
  };
  zend_string* protocol = nullptr;
  zval* factory = nullptr;
  ZEND_HASH_MAP_FOREACH_STR_KEY_VAL(php_stream_xport_get_hash(), protocol, factory) {
    factories.emplace(view_of(protocol),
                      reinterpret_cast<php_stream_transport_factory>(Z_PTR_P(factory)));
    Z_PTR_P(factory) = reinterpret_cast<void*>(open_hooked);
  }
  ZEND_HASH_FOREACH_END();
}

}  // namespace

void install_engine_hooks(const EngineHooks& hooks) {
  const std::vector<const zend_op_array*> preloaded_files = bypass_opcache();
  hook_sockets(hooks.before_socket);
  // Only with this hook do a script's calls use the C stack. Running out of it must therefore end
  // the trial, and not throw an Error that no request would meet.
  static const auto execute_script = hooks.execute_script;
  zend_execute_ex = [](zend_execute_data* frame) {
    lift_stack_limit();
    execute_script(frame);
  };
  zend_execute_internal = hooks.execute_builtin;
  for (const std::uint8_t opcode : hooks.opcodes) {
    zend_set_user_opcode_handler(opcode, hooks.before_opcode);
  }
  for (const zend_op_array* file : preloaded_files) rehook(*file);
  rehook_all(EG(function_table));
  void* entry = nullptr;
  ZEND_HASH_MAP_FOREACH_PTR(EG(class_table), entry) {
    rehook_all(&static_cast<zend_class_entry*>(entry)->function_table);
  }
  ZEND_HASH_FOREACH_END();
  // Those of a file's top level are in no table.
  for (zend_object* object : live_objects()) {
    if (object->ce != zend_ce_closure) continue;
    const zend_function* function = zend_get_closure_method_def(object);
    if (function->type == ZEND_USER_FUNCTION) rehook(function->op_array);
  }
}

Result<> run_in_child(void* findings, std::size_t bytes, const std::function<void(void*)>& body) {
  void* shared = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return fail_errno("found no memory for its trial");
  std::memcpy(shared, findings, bytes);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child == 0) {
    if (!die_with_parent(parent)) ::_exit(EXIT_FAILURE);
    body(shared);
    ::_exit(EXIT_SUCCESS);
  }
  int status = 0;
  Result<> outcome;
  if (child < 0 || TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) < 0) {
    outcome = fail(
        Error{fmt::format("its trial could not begin: {}", std::strerror(errno)), kChildFailed});
  } else if (status != 0) {
    outcome = fail(Error{"the process of its trial " + describe_exit(status), kChildFailed});
  }
  std::memcpy(findings, shared, bytes);
  ::munmap(shared, bytes);
  return outcome;
}

}  // namespace velocity
