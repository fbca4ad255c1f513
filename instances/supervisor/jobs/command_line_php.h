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

// Fails if `identity` could not run the binary, or read its php.ini.
Result<CommandLinePhp> plan_command_line_php(const PhpSettings& settings,
                                             const std::optional<Identity>& identity);

// Fails unless it could be run, by PHP or as a program.
Result<> check_script(const CommandLinePhp& php, const std::string& path);

}  // namespace velocity
