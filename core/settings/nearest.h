#pragma once

#include <span>
#include <string>
#include <string_view>

namespace velocity::settings {

// The name that someone who wrote `word` most likely meant: first one with the same last dotted
// part, since a key is often nested wrongly, then the fewest edits away. Letter case is ignored.
std::string nearest_name(std::string_view word, std::span<const std::string> names);

}  // namespace velocity::settings
