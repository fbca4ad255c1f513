// PHP's ini settings, by name.
#pragma once

#include <string_view>

#include "php/zend/api.h"

namespace velocity {

// Null when no extension has that setting.
zend_ini_entry* find_ini_entry(std::string_view name);
// Empty without a value.
std::string_view ini_text(std::string_view name);
bool is_ini_on(std::string_view name);

// Before any request, for a setting that exists and takes any text: as if php.ini had said it.
void replace_ini_text(std::string_view name, std::string_view text);

}  // namespace velocity
