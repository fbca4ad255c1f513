// Whether the sections that apply let the visitor in.
#pragma once

#include "core/htaccess/engine/evaluator.h"

namespace velocity::htaccess {

// Nothing if they do.
std::optional<Answer> check_access(Evaluator& evaluator);

}  // namespace velocity::htaccess
