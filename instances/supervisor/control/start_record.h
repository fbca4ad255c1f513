// How the server was started, kept beside the pid file for `restart`. docs/reference/commands.md
// gives the format; every later release must read each earlier version.
#pragma once

#include "core/settings/load.h"
#include "instances/supervisor/files/run_files.h"

namespace velocity {

Result<> write_start_record(const RunFiles& files, const settings::Invocation& invocation);

// Only this user's private file is accepted, since it decides what runs and as whom.
Result<settings::Invocation> read_start_record(const RunFiles& files);

}  // namespace velocity
