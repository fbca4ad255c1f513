// /Q/api/applications: each application with its state and its figures, as JSON.
#pragma once

#include <optional>
#include <string>

#include "instances/shared/scoreboard/scoreboard.h"

namespace velocity {

// Of all, or of the one with that index.
std::string format_applications(const Scoreboard& scoreboard, std::optional<std::uint32_t> only);

}  // namespace velocity
