// The scripts of ready/, which the executable carries so that any worker user can run them.
#pragma once

#include <optional>
#include <string_view>

namespace velocity {

// `name` has no ".php".
std::optional<std::string_view> find_ready_script(std::string_view name);

}  // namespace velocity
