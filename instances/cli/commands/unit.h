// Lets a command that names no server mean the one of the installed systemd unit. What is known of
// the units here must agree with packaging/systemd.
#pragma once

#include "instances/cli/arguments/arguments.h"

namespace velocity {

// Where no pid file is named and no flag but --config is given, adds that of the unit which reads
// the --config file, or of the plain unit.
settings::Invocation with_units_pid_file(settings::Invocation invocation);

// Likewise, but a bare command stays bare while the plain unit does not run.
settings::Invocation with_running_units_pid_file(settings::Invocation invocation);

// Where no pid file is named, adds the variables that the unit sets, such as its user. Where no
// site is named either, adds the plain unit's settings.
settings::Invocation with_units_settings(settings::Invocation invocation);

// Refuses a server that systemd runs, since that would take the stop for the unit's end.
Result<int> run_restart_outside_unit(const settings::Invocation& invocation,
                                     const CommandOptions& options);

}  // namespace velocity
