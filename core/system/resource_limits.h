// This process's limits on descriptors and processes.
#pragma once

#include <cstdint>

namespace velocity {

// How far the soft limits can be raised.
std::uint64_t hard_descriptor_limit();
std::uint64_t hard_process_limit();

// Raises both that far, for this process and the children that it starts from now on.
void raise_soft_limits();

// Goes back to the descriptor limit from before the first raise, or to `least` if that is more.
void restore_descriptor_limit(std::uint64_t least);

}  // namespace velocity
