// The ini values that come from Velocity's settings rather than from php.ini.
#pragma once

#include <string>
#include <string_view>

#include "core/base/result.h"
#include "core/protocol/zygote_config.h"
#include "php/zend/api.h"

namespace velocity {

// What holds where php.ini is silent.
void set_ini_defaults(HashTable* configuration);

// What wins over php.ini, in its syntax. PHP reads it as it starts, so even `extension` works.
Result<std::string> format_ini_overrides(const ZygoteConfig& config);

// Once PHP has started: locks the admin values, and warns of any value that had no effect.
Result<> settle_ini_overrides(const ZygoteConfig& config);

// For a PHP in another process, in php.ini's syntax. The last needs this one to have started.
std::string format_ini_defaults();
std::string format_admin_values(const ZygoteConfig& config);
std::string format_ban_lists(const ZygoteConfig& config);

}  // namespace velocity
