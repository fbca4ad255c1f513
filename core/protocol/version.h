#pragma once

#include <cstdint>

namespace velocity {

// Processes can work together only if theirs are equal. The build derives it from the sources that
// cmake/protocol_version.cmake lists.
std::uint32_t protocol_version();

}  // namespace velocity
