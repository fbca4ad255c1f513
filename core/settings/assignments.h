// Turns each source of settings into the same thing: values, still unchecked, for rows of the
// table.
#pragma once

#include <string>
#include <vector>

#include "core/settings/envvars.h"
#include "core/settings/table.h"

namespace velocity::settings {

struct Flag {
  const Setting* setting = nullptr;
  std::string text;
};

Assignments from_flags(const std::vector<Flag>& flags, const std::string& directory);

// An empty variable counts as unset.
Assignments from_environment(const Variables& environment, const std::string& directory);

// Finding the pid file ignores them, so that a mistyped key does not keep a server from stopping.
enum class UnknownKeys { kRefuse, kIgnore };

// Each takes the text of the file at the absolute `path`.
Assignments from_envvars(std::string_view text, const std::string& path);
Result<Assignments> from_json(std::string_view text, const std::string& path,
                              std::vector<std::string>& warnings,
                              UnknownKeys unknown = UnknownKeys::kRefuse);

std::string directory_of(const std::string& path);

}  // namespace velocity::settings
