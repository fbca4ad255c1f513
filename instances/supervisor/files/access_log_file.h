// The supervisor opens the access log, so that the workers' user needs no right to it.
#pragma once

#include "core/base/result.h"
#include "core/settings/application.h"
#include "core/system/fd.h"
#include "instances/shared/logs/log_buffer.h"

namespace velocity {

// "-" for standard output, or empty for no log.
std::string access_log_path(const LogSettings& settings);
// No descriptor if the log is off. It creates the file and its directories, and never waits.
Result<Fd> open_access_log(const std::string& path);

// Writes what an instance that has ended left in its buffer. It waits at most a second for a pipe.
void write_abandoned_lines(const LogBuffer& buffer, const Fd& file);

}  // namespace velocity
