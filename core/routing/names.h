// What the name of a file says about whether it may be run or sent.
#pragma once

#include <string_view>

namespace velocity {

inline constexpr std::string_view kIndexScript = "/index.php";  // The usual front controller.

constexpr bool is_script_name(std::string_view path) { return path.ends_with(".php"); }

// Scripts, includes, and the copies of them that editors and people leave behind.
bool is_php_source_name(std::string_view path);

// Whether a segment of a normalised path starts with a dot, a leading /.well-known aside.
bool is_hidden_path(std::string_view path);

}  // namespace velocity
