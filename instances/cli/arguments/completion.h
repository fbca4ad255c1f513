// Scripts with which a shell completes commands, flags and their values.
#pragma once

#include "instances/cli/arguments/arguments.h"
#include "instances/cli/arguments/flag_list.h"

namespace velocity {

std::string bash_completion(std::span<const Command> commands, const FlagList& flags);
std::string zsh_completion(std::span<const Command> commands, const FlagList& flags);

}  // namespace velocity
