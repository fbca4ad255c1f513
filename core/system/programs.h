// Finds a program that a setting names.
#pragma once

#include <optional>
#include <string>

namespace velocity {

// The absolute path of an executable file. A name without a slash is looked up in PATH.
std::optional<std::string> find_program(const std::string& name);

}  // namespace velocity
