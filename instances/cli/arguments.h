// The command line's grammar. Its flags come from the settings table.
#pragma once

#include <string>
#include <vector>

#include "core/base/result.h"
#include "core/settings/assignments.h"

namespace velocity {

enum class Command { kServe, kPrint };

struct Arguments {
  Command command = Command::kServe;
  std::vector<settings::Flag> flags;  // Their values are checked when the settings are loaded.
  std::string text;                   // For kPrint: the help or the version.
};

// `words` excludes the program's name.
Result<Arguments> parse_arguments(const std::vector<std::string>& words);

}  // namespace velocity
