#include "php/warmup/trial/blame.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "php/zend/frames.h"

namespace velocity {
namespace {

bool is_library(std::string_view file) {
  for (std::string_view rest = PG(include_path) == nullptr ? "" : PG(include_path);
       !rest.empty();) {
    const std::string_view directory = take_until(rest, ':');
    if (directory.starts_with('/') && file.starts_with(directory)) return true;
  }
  return file.find("/vendor/") != std::string_view::npos || !file.starts_with('/');
}

const zend_execute_data* find_culprit(const zend_execute_data* step) {
  const zend_execute_data* innermost = nearest_script_frame(EG(current_execute_data));
  for (const auto* frame = innermost; frame != nullptr; frame = script_caller_of(frame)) {
    if (frame == step || !is_library(view_of(frame->func->op_array.filename))) return frame;
  }
  return innermost;
}

std::string name_step(const zend_execute_data* step) {
  const zend_class_entry* owner = class_of(step);
  if ((step->func->common.fn_flags & ZEND_ACC_CLOSURE) != 0) {
    return fmt::format("a callback of {}", ZSTR_VAL(owner->name));
  }
  return fmt::format("{}::{}()", ZSTR_VAL(owner->name), view_of(step->func->common.function_name));
}

// A provider's boot(), and not the method of its own that boot() has called.
const zend_execute_data* widen(const zend_execute_data* step) {
  while (is_script_frame(step->prev_execute_data) &&
         Z_PTR(step->prev_execute_data->This) == Z_PTR(step->This) &&
         step->prev_execute_data->func->common.function_name != nullptr) {
    step = step->prev_execute_data;
  }
  return step;
}

}  // namespace

std::string blame_line(const ImpureOperation& operation, const zend_execute_data* step) {
  const zend_execute_data* culprit = find_culprit(step);
  return fmt::format("{} {}", culprit == nullptr ? "PHP" : location_of(culprit),
                     describe(operation));
}

std::string blame_step(const ImpureOperation& operation, const BootRules& rules) {
  const zend_execute_data* step = rules.find_step(EG(current_execute_data));
  std::string text = fmt::format(
      "{}, where {}.", step == nullptr ? "the front controller's code" : name_step(widen(step)),
      blame_line(operation, step));
  for (const auto& [function, hint] : rules.hints) {
    const auto* frame = nearest_script_frame(EG(current_execute_data));
    while (frame != nullptr && !is_named(*frame->func, function)) frame = script_caller_of(frame);
    if (frame != nullptr) text += " " + hint;
  }
  return text;
}

}  // namespace velocity
