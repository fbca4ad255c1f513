// A warm-up script of the user's own is a decision to run once, so it is only reported on.
#pragma once

#include <string>
#include <vector>

namespace velocity {

// Around the scripts, in the zygote. The report has a sentence for each line that was impure.
void begin_script_audit();
std::vector<std::string> end_script_audit();

}  // namespace velocity
