// For JSON that is written as text, where a tree of 10,000 objects would hold up the loop.
#pragma once

#include <string>
#include <string_view>

namespace velocity {

// With its quotes. Bytes that are no UTF-8 are replaced.
std::string json_string(std::string_view text);
// As that, but null for empty text.
std::string json_string_or_null(std::string_view text);

}  // namespace velocity
