// How the values of W.php.values and W.php.adminValues are written for PHP's ini parser.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace velocity {

bool is_ini_name(std::string_view name);
// As admin values these add to php.ini's lists, as in a php-fpm pool.
bool is_ban_list(std::string_view name);

// Switches and error levels such as "E_ALL & ~E_NOTICE" mean what they do in php.ini. Any other
// value stays text, with its semicolons and line breaks.
std::string format_ini_value(std::string_view value);
// The text that such a value stands for, or none if PHP is to evaluate it.
std::optional<std::string_view> literal_ini_text(std::string_view value);
std::string quote_ini_text(std::string_view text);

}  // namespace velocity
