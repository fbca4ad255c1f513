#pragma once

#include "core/protocol/control.h"

namespace velocity {

// By the ini values that every request begins with. PHP must have started.
control::SessionFiles find_session_files();

}  // namespace velocity
