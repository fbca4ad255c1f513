// The manual page velocity(1).
#pragma once

#include "instances/cli/arguments/arguments.h"
#include "instances/cli/arguments/flag_list.h"

namespace velocity {

std::string manual_page(std::span<const Command> commands, const FlagList& flags);

}  // namespace velocity
