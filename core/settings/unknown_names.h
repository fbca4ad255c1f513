// Tells a setting that was mistyped from a name that is the application's. A file and an
// environment may hold both, and a setting that went unread could open what it was to protect.
#pragma once

#include <string>

#include "core/base/result.h"
#include "core/settings/envvars.h"
#include "core/settings/value.h"

namespace velocity::settings {

// For a key of the file at `path` that is neither a setting nor a map of them. It fails if the key
// lies in one of the server's own maps, or is a setting but for its spelling or its place.
Result<> check_unknown_key(const std::string& key, const Value& value, const std::string& path);

// Fails at a VELOCITY_ variable that no setting has, if it resembles a setting's variable or key.
// `path` is empty for the process's own environment.
Result<> check_variable_names(const Variables& variables, const std::string& path);

}  // namespace velocity::settings
