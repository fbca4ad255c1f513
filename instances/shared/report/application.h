// An application as JSON, the same in `velocity status` and in /Q/api/applications.
#pragma once

#include <string>

#include "instances/shared/scoreboard/applications.h"

namespace velocity {

void append_application_json(std::string& out, const ApplicationFacts& facts,
                             const ApplicationFigures& figures);

}  // namespace velocity
