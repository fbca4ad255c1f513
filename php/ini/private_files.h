// Keeps an application's sessions and uploads from applications that run as other users. PHP makes
// both kinds of file for their owner alone, but a session's file is named after its id. So where
// others may list their directory, they go into a private one inside it.
#pragma once

#include "core/protocol/zygote_config.h"

namespace velocity {

// What was changed, for a PHP in another process.
struct IniChanges {
  std::map<std::string, std::string> values;
  std::string sections;  // In php.ini's syntax.
};

// Once PHP has started and the environment is final.
Result<IniChanges> keep_files_private(const ZygoteConfig& config);

}  // namespace velocity
