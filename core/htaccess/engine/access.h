// Whether the sections that apply let the visitor in.
#pragma once

#include "core/htaccess/engine/evaluator.h"

namespace velocity::htaccess {

// Nothing if they do.
std::optional<Answer> check_access(Evaluator& evaluator);

// Whether one of these files has AuthType Basic, even for other requests.
bool speaks_of_passwords(const State& state);

}  // namespace velocity::htaccess
