// Decodes compressed bytes that cannot be trusted, in bounded memory.
#pragma once

#include <functional>
#include <string_view>

#include "core/compression/coding.h"

namespace velocity {

// Gives `take` the plain bytes piece by piece, until it returns false. True only if `coded` is
// exactly one whole stream, and all of it was taken.
bool decode(Coding coding, std::string_view coded,
            const std::function<bool(std::string_view)>& take);

}  // namespace velocity
