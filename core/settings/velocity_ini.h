// Exponential's settings/velocity.ini, translated into rows of the table.
#pragma once

#include "core/settings/assignments.h"
#include "core/settings/exponential_ini.h"

namespace velocity::settings {

bool is_velocity_ini(std::string_view text, std::string_view path);
bool comes_from_velocity_ini(const Origin& origin);

// The files that may override the one at `path`, in the order in which Exponential merges them.
std::vector<std::string> override_paths(const std::string& path);

// `path` is the main file's. The keys that have no equivalent get one warning in all, unless
// they are mistyped: close to one that has, or in an override but not in the main file.
Result<Assignments> from_velocity_ini(std::vector<IniEntry> entries, const std::string& path,
                                      std::vector<std::string>& warnings,
                                      UnknownKeys unknown = UnknownKeys::kRefuse);

}  // namespace velocity::settings
