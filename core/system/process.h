// Small facts about processes.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace velocity {

// "exited with code 3", or "was killed by SIGSEGV".
std::string describe_exit(int wait_status);

// Closes every descriptor above standard error but these.
void close_all_except(std::vector<int> kept);

// Living or not yet reaped.
std::vector<pid_t> children_of(pid_t parent);

}  // namespace velocity
