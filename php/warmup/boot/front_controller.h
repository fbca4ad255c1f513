// The application's index.php, begun in the zygote on a stack of its own and suspended there. The
// snapshot holds that stack, so each request goes on from the same moment.
#pragma once

#include <string>

#include "core/base/result.h"
#include "php/warmup/tracing/checkpoint.h"

namespace velocity::front_controller {

// Runs it as a request would, with any prepended file, and on the caller's stack.
void execute(const std::string& path);

// In the zygote. It does not bail out.
Result<> run_until(const std::string& path, const Checkpoint& checkpoint);

bool is_suspended();
// In a worker: runs it to its end.
void resume();

}  // namespace velocity::front_controller
