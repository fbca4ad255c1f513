// Lets a request include the file of a learned class, which it takes for not yet loaded.
#pragma once

#include <cstdint>

namespace velocity {

// In the zygote, for PHP's included files from that position on. A request's first include of each
// then succeeds and declares nothing.
void excuse_includes_from(std::uint32_t first_file);

}  // namespace velocity
