// The supervisor opens the access log, so that the workers' user needs no right to it.
#pragma once

#include "core/base/result.h"
#include "core/settings/settings.h"
#include "core/system/fd.h"

namespace velocity {

// No descriptor if the log is off. It creates the file and its directories, and never waits.
Result<Fd> open_access_log(const Settings& settings);

}  // namespace velocity
