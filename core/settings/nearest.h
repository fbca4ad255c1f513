#pragma once

#include <span>
#include <string>
#include <string_view>

namespace velocity::settings {

// The name that someone who wrote `word` most likely meant: first one that it misspells, then one
// with the same last dotted part, since a key is often nested wrongly, then the fewest edits away.
// Letter case is ignored.
std::string nearest_name(std::string_view word, std::span<const std::string> names);

// Whether `word` is `name` but for letter case and one edit, or two if its last part is long.
bool is_misspelling(std::string_view word, std::string_view name);

// What follows the last dot.
std::string_view last_part(std::string_view name);

}  // namespace velocity::settings
