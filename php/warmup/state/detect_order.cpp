#include "php/warmup/state/detect_order.h"

#include <string>

#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

struct WatchedIni {
  const zend_ini_entry* entry = nullptr;
  std::string warm_value;

  [[nodiscard]] std::string_view value() const {
    return entry->value == nullptr ? "" : view_of(entry->value);
  }
  [[nodiscard]] bool has_changed() const { return value() != warm_value; }
  void watch(std::string_view name) {
    entry = find_ini_entry(name);
    warm_value = value();
  }
};

// Set once, in the zygote.
struct DetectOrder {
  zend_function* function = nullptr;  // Null when there is nothing to refresh.
  WatchedIni order;
  WatchedIni language;
} detection;

// It goes through the PHP function, because mbstring's headers are not valid C++.
zval mb_detect_order(zval* order = nullptr) {
  zval result;
  zend_call_known_function(detection.function, nullptr, nullptr, &result, order == nullptr ? 0 : 1,
                           order, nullptr);
  return result;
}

void take_order_from_ini() {
  const std::string_view names = detection.order.value().empty() ? "auto" : detection.order.value();
  zval order;
  ZVAL_STRINGL(&order, names.data(), names.size());
  mb_detect_order(&order);
  zval_ptr_dtor(&order);
}

}  // namespace

void note_detect_order() {
  auto* function = static_cast<zend_function*>(
      zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("mb_detect_order")));
  if (function == nullptr || function->type != ZEND_INTERNAL_FUNCTION) return;  // Or a polyfill.
  detection.function = function;
  detection.order.watch("mbstring.detect_order");
  detection.language.watch("mbstring.language");

  zval left = mb_detect_order();
  take_order_from_ini();
  zval from_ini = mb_detect_order();
  if (!zend_is_identical(&left, &from_ini)) {
    mb_detect_order(&left);
    detection.function = nullptr;
  }
}

void refresh_detect_order() {
  if (detection.function == nullptr) return;
  if (detection.order.has_changed() || detection.language.has_changed()) take_order_from_ini();
}

}  // namespace velocity
