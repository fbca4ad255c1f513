#include "php/zend/frames.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include "core/base/text.h"

namespace velocity {

std::string name_of(const zend_function& function) {
  const auto& common = function.common;
  if (common.function_name == nullptr) return "";
  if (common.scope == nullptr) return std::string{view_of(common.function_name)};
  return fmt::format("{}::{}", ZSTR_VAL(common.scope->name), view_of(common.function_name));
}

bool is_named(const zend_function& function, std::string_view name) {
  const zend_string* own = function.common.function_name;
  return own != nullptr && name.ends_with(view_of(own)) &&
         (name == view_of(own) || name == name_of(function));
}

bool is_listed(const std::string& name, std::string_view patterns) {
  while (!patterns.empty()) {
    const std::string_view pattern = take_until(patterns, ' ');
    // Nearly all differ at once, and thousands of names are looked up at each start.
    if (pattern[0] != name[0] && pattern[0] != '*' && pattern[0] != '?' && pattern[0] != '[')
      continue;
    if (::fnmatch(std::string{pattern}.c_str(), name.c_str(), FNM_NOESCAPE) == 0) return true;
  }
  return false;
}

bool is_script_frame(const zend_execute_data* frame) {
  return frame != nullptr && frame->func != nullptr && ZEND_USER_CODE(frame->func->type);
}

const zend_execute_data* nearest_script_frame(const zend_execute_data* frame) {
  while (frame != nullptr && !is_script_frame(frame)) frame = frame->prev_execute_data;
  return frame;
}

const zend_execute_data* script_caller_of(const zend_execute_data* frame) {
  return nearest_script_frame(frame->prev_execute_data);
}

const zend_class_entry* class_of(const zend_execute_data* frame) {
  // A file that a method includes has that method's class too.
  if (!is_script_frame(frame) || frame->func->common.function_name == nullptr) return nullptr;
  return Z_TYPE(frame->This) == IS_OBJECT ? Z_OBJCE(frame->This) : Z_CE(frame->This);
}

bool belongs_to(const zend_execute_data* frame, std::string_view class_name) {
  for (const auto* owner = class_of(frame); owner != nullptr; owner = owner->parent) {
    if (equals_ignoring_case(view_of(owner->name), class_name)) return true;
  }
  return false;
}

std::string location_of(const zend_execute_data* frame) {
  return fmt::format("{}:{}", view_of(frame->func->op_array.filename), frame->opline->lineno);
}

std::string_view text_argument(const zend_execute_data* call, std::uint32_t number) {
  if (number > ZEND_CALL_NUM_ARGS(call)) return "";
  const zval* value = ZEND_CALL_ARG(call, number);
  return Z_TYPE_P(value) == IS_STRING ? view_of(Z_STR_P(value)) : "";
}

}  // namespace velocity
