#pragma once

#include <unistd.h>

#include <cstdlib>

#include "core/system/files.h"

namespace velocity {

// The last step of a command: its result goes to standard output, and `status` is its own.
inline Result<int> print_and_exit(std::string_view text, int status = EXIT_SUCCESS) {
  return write_all(STDOUT_FILENO, text).map([&] { return status; });
}

}  // namespace velocity
