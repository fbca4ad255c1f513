// The PHP that runs jobs and tasks, and what it is told.
#pragma once

#include <optional>

#include "core/settings/application.h"
#include "core/system/privileges.h"

namespace velocity {

struct CommandLinePhp {
  std::vector<std::string> command;                // The binary and its options.
  std::map<std::string, std::string> environment;  // On top of this process's own.
  std::optional<Identity> identity;                // Without one, that of this process.
  std::string directory;                           // Empty for the script's own.
  bool logs_output = true;                         // Otherwise descriptors 0 to 2 are inherited.
  std::string application;  // For the log, which names none if there is only one.
};

// Without the binary, which a program does not need.
CommandLinePhp plan_environment(const PhpSettings& settings,
                                const std::optional<Identity>& identity);
// Fails if `identity` could not run the binary, or read its php.ini.
Result<CommandLinePhp> plan_command_line_php(const PhpSettings& settings,
                                             const std::optional<Identity>& identity);

// Fails unless it could be run, by PHP or as a program.
Result<> check_script(const CommandLinePhp& php, const BackgroundScript& script);

// For a child process: takes on the script's directory and environment.
Result<> enter_surroundings(const CommandLinePhp& php, const BackgroundScript& script);
// After that, since both can change what its name means.
Result<std::string> locate_program(const BackgroundScript& script);

}  // namespace velocity
