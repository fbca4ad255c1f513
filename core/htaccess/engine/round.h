// What Apache does for one path, before any internal redirect: it finds the file and the sections
// that apply, and then runs its modules in their order.
#pragma once

#include "core/htaccess/engine/rewriter.h"

namespace velocity::htaccess {

using Configs = std::vector<std::shared_ptr<const Config>>;

// From the state's uri. It adds the files that it meets to `configs`, which keeps the state's
// sections alive, and it leaves none of those if it meets no file.
std::optional<Answer> walk_directories(State& state, RequestLookup& lookup, Configs& configs);

Rewritten apply_directives(Evaluator& evaluator);

}  // namespace velocity::htaccess
