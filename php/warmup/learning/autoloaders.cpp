#include "php/warmup/learning/autoloaders.h"

#include <Zend/zend_interfaces.h>

#include <algorithm>
#include <optional>

#include "php/warmup/learning/stateless_autoloader.h"
#include "php/zend/frames.h"
#include "php/zend/intercept.h"

namespace velocity {
namespace {

// Each property, with a copy of its value in the warm-up.
using Properties = std::vector<std::pair<zval*, zval>>;

std::optional<Autoloaders> known_autoloaders;

// Set once, in the zygote. Both are in the order of rank.
struct Predictable {
  std::vector<Autoloader> autoloaders;
  std::vector<Properties> properties;
} predictable;

Properties copy_properties(zend_object* loader) {
  Properties properties;
  void* entry = nullptr;
  ZEND_HASH_MAP_FOREACH_PTR(&loader->ce->properties_info, entry) {
    const auto& info = *static_cast<zend_property_info*>(entry);
    // The names that it has failed to find say nothing about the others.
    if ((info.flags & ZEND_ACC_STATIC) != 0 || view_of(info.name).ends_with("missingClasses")) {
      continue;
    }
    auto& [property, copy] = properties.emplace_back(OBJ_PROP(loader, info.offset), zval{});
    ZVAL_COPY_DEREF(&copy, property);
  }
  ZEND_HASH_FOREACH_END();
  return properties;
}

// This runs for each property and each learned class, and nearly always finds the same bits.
bool is_same_value(zval& one, zval& other) {
  return (Z_TYPE_INFO(one) == Z_TYPE_INFO(other) && Z_PTR(one) == Z_PTR(other)) ||
         zend_is_identical(&one, &other);
}

std::size_t rank_of(const zend_fcall_info_cache& call) {
  const auto found = std::ranges::find_if(predictable.autoloaders, [&](const Autoloader& each) {
    return each.call.function_handler == call.function_handler && each.call.object == call.object;
  });
  return found != predictable.autoloaders.end() ? found->rank : Autoloader::kUnpredictable;
}

void forget_autoloaders(INTERNAL_FUNCTION_PARAMETERS) {
  call_intercepted(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  known_autoloaders.reset();
}

// A subclass may find files in a way of its own.
bool is_composer(const zend_fcall_info_cache& call) {
  return call.object != nullptr && call.object->ce == call.function_handler->common.scope &&
         is_named(*call.function_handler, "Composer\\Autoload\\ClassLoader::loadClass");
}

Autoloaders list_autoloaders() {
  zval callables;  // Never freed, so that an autoloader outlives a call in which it unregisters.
  zend_call_method_with_0_params(nullptr, nullptr, nullptr, "spl_autoload_functions", &callables);
  if (Z_TYPE(callables) != IS_ARRAY) return nullptr;
  auto list = std::make_shared<std::vector<Autoloader>>();
  zval* callable = nullptr;
  ZEND_HASH_FOREACH_VAL(Z_ARRVAL(callables), callable) {
    zend_fcall_info_cache call;
    if (!zend_is_callable_ex(callable, nullptr, 0, nullptr, &call, nullptr)) return nullptr;
    if ((call.function_handler->common.fn_flags & ZEND_ACC_CALL_VIA_TRAMPOLINE) != 0) {
      zend_release_fcall_info_cache(&call);
      return nullptr;
    }
    list->push_back({call, is_composer(call), rank_of(call)});
  }
  ZEND_HASH_FOREACH_END();
  return list;
}

}  // namespace

bool Autoloader::is_as_in_warmup() const {
  return rank != kUnpredictable &&
         std::ranges::all_of(predictable.properties[rank], [](auto& property) {
           return is_same_value(*property.first, property.second);
         });
}

void Autoloader::load(zend_string* class_name) const {
  zval name;
  ZVAL_STR(&name, class_name);
  zend_call_known_function(call.function_handler, call.object, call.called_scope, nullptr, 1, &name,
                           nullptr);
}

zend_string* Autoloader::find_file(zend_string* class_name) const {
  zval name;
  zval file;
  ZVAL_STR(&name, class_name);
  zend_call_method_with_1_params(call.object, nullptr, nullptr, "findfile", &file, &name);
  zend_string* path = Z_TYPE(file) == IS_STRING ? zend_resolve_path(Z_STR(file)) : nullptr;
  zval_ptr_dtor(&file);
  return path;
}

void observe_autoloaders() {
  intercept("spl_autoload_register", forget_autoloaders);
  intercept("spl_autoload_unregister", forget_autoloaders);
}

void rank_autoloaders() {
  const Autoloaders all = current_autoloaders();
  if (all == nullptr) return;
  for (Autoloader each : *all) {
    if (!each.is_composer && !is_stateless_autoloader(*each.call.function_handler)) continue;
    each.rank = predictable.autoloaders.size();
    predictable.autoloaders.push_back(each);
    predictable.properties.push_back(each.is_composer ? copy_properties(each.call.object)
                                                      : Properties{});
  }
  known_autoloaders.reset();
}

std::span<const Autoloader> predictable_autoloaders() { return predictable.autoloaders; }

Autoloaders current_autoloaders() {
  if (!known_autoloaders) known_autoloaders = list_autoloaders();
  return *known_autoloaders;
}

}  // namespace velocity
