#include "php/warmup/tracing/call_hook.h"

#include <map>
#include <vector>

namespace velocity {
namespace {

// Subclasses and closures have copies of a function, which keep these two.
using FunctionId = std::pair<const zend_class_entry*, std::string_view>;

// Set in the zygote. The handlers outlast the hooks, for the sake of such copies.
std::map<FunctionId, zif_handler> hooked_handlers;
std::vector<CallListener> call_listeners;

FunctionId id_of(const zend_function& function) {
  return {function.common.scope, view_of(function.common.function_name)};
}

// A listener may be suspended until a worker resumes it, and by then there are no others.
void call_hooked(INTERNAL_FUNCTION_PARAMETERS) {
  // NOLINTNEXTLINE(modernize-loop-convert)
  for (std::size_t i = 0; i < call_listeners.size(); ++i) call_listeners[i](execute_data);
  if (EG(exception) != nullptr) return;
  hooked_handlers.find(id_of(*EX(func)))->second(execute_data, return_value);
}

template <class Visit>
void for_each_builtin(Visit visit) {
  const auto visit_all = [&](HashTable* functions) {
    void* entry = nullptr;
    ZEND_HASH_MAP_FOREACH_PTR(functions, entry) {
      auto& function = *static_cast<zend_function*>(entry);
      if (function.type == ZEND_INTERNAL_FUNCTION) visit(function);
    }
    ZEND_HASH_FOREACH_END();
  };
  visit_all(CG(function_table));
  void* entry = nullptr;
  ZEND_HASH_MAP_FOREACH_PTR(CG(class_table), entry) {
    auto& owner = *static_cast<zend_class_entry*>(entry);
    if (owner.type == ZEND_INTERNAL_CLASS) visit_all(&owner.function_table);
  }
  ZEND_HASH_FOREACH_END();
}

}  // namespace

void hook_calls(const std::function<bool(const zend_function&)>& is_chosen, CallListener listener) {
  call_listeners.push_back(listener);
  for_each_builtin([&](zend_function& function) {
    zif_handler& handler = function.internal_function.handler;
    if (handler == nullptr || !is_chosen(function)) return;
    // Another handler means that the function has been hooked, and perhaps intercepted since.
    if (hooked_handlers.try_emplace(id_of(function), handler).first->second == handler) {
      handler = call_hooked;
    }
  });
}

void unhook_calls() {
  call_listeners.clear();
  for_each_builtin([](zend_function& function) {
    zif_handler& handler = function.internal_function.handler;
    if (handler == call_hooked) handler = hooked_handlers.at(id_of(function));
  });
}

}  // namespace velocity
