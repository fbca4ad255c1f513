#pragma once

#include <string>
#include <vector>

namespace velocity {

// Does what `words`, the arguments after the program's name, ask for. Returns the exit status.
int run_command_line(const std::vector<std::string>& words);

}  // namespace velocity
