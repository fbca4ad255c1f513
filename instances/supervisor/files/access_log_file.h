// One access log's file, as root opens it: perhaps in a directory that a user can change.
#pragma once

#include "core/base/result.h"
#include "core/settings/application.h"
#include "core/system/fd.h"

namespace velocity {

// "-" for standard output, or empty for no log.
std::string access_log_path(const LogSettings& settings);
// It creates the file and its directories, and never waits.
Result<Fd> open_access_log(const std::string& path);

// Returns the lines that it could not write. A pipe must have room by the deadline.
std::string_view write_lines_by(const Fd& file, std::string_view lines, Time deadline);

}  // namespace velocity
