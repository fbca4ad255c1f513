// Questions about PHP's functions and its call stack.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "php/zend/api.h"

namespace velocity {

// "Class::method" or "function". Empty for a file's top level.
std::string name_of(const zend_function& function);

// `name` is "Class::method", or a bare name that stands for a function or any class's method.
bool is_named(const zend_function& function, std::string_view name);

// Whether `name` matches one of the shell patterns in `patterns`, which spaces separate.
bool is_listed(const std::string& name, std::string_view patterns);

bool is_script_frame(const zend_execute_data* frame);
// `frame`, or else the nearest of its callers, that runs a script. Null if none does.
const zend_execute_data* nearest_script_frame(const zend_execute_data* frame);
const zend_execute_data* script_caller_of(const zend_execute_data* frame);

// The class that a method or closure was called on. Null for any other frame.
const zend_class_entry* class_of(const zend_execute_data* frame);
// Whether the frame runs a method or closure of that class, or of one that extends it.
bool belongs_to(const zend_execute_data* frame, std::string_view class_name);

// "FILE:LINE", for a frame that runs a script.
std::string location_of(const zend_execute_data* frame);

// Empty unless the call has that argument, counted from 1, and it is a string.
std::string_view text_argument(const zend_execute_data* call, std::uint32_t number);

}  // namespace velocity
