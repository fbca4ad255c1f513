// The manual page velocity(1).
#pragma once

#include "instances/cli/arguments.h"
#include "instances/cli/flag_list.h"

namespace velocity {

std::string manual_page(std::span<const Command> commands, const FlagList& flags);

}  // namespace velocity
