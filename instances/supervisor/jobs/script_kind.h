// What runs the script of a job or a task. PHP would print any other file, and exit with 0.
#pragma once

#include <string>

#include "core/base/result.h"

namespace velocity {

enum class ScriptKind {
  kPhp,
  kProgram,  // The kernel runs it: a binary, or a script whose #! line names no PHP.
};

// Fails if this process could run it in neither way.
Result<ScriptKind> identify_script(const std::string& path);

// Fails if the kernel would not run this executable file.
Result<> check_program(const std::string& path);

}  // namespace velocity
