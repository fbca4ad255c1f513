// Small facts about processes.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <string>
#include <vector>

namespace velocity {

// For this process. An empty set changes nothing, and neither does one that a cpuset forbids.
void run_on(const cpu_set_t& cpus);

// "exited with code 3", or "was killed by SIGSEGV".
std::string describe_exit(int wait_status);

// Closes every descriptor above standard error but these.
void close_all_except(std::vector<int> kept);

// Living or not yet reaped.
std::vector<pid_t> children_of(pid_t parent);

}  // namespace velocity
