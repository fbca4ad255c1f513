// A query, or a body in application/x-www-form-urlencoded.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace velocity::push {

// Far above what any limit on topics lets through.
inline constexpr std::size_t kFormFieldsMax = 4096;

using Form = std::vector<std::pair<std::string, std::string>>;

// Names and values, decoded and in their order. It stops after kFormFieldsMax of them.
Form parse_form(std::string_view text);

// That of the first field with that name, or null.
const std::string* find_value(const Form& form, std::string_view name);

}  // namespace velocity::push
