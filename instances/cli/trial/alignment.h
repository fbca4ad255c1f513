// Lines up many versions of a text, in linear time. A word that all of them hold equally often is
// an anchor, and each is cut after every anchor.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace velocity::trial {

// The runs of letters, digits and bytes above ASCII.
std::vector<std::string_view> words_of(std::string_view text);

// Each text's pieces, which point into it. Pieces with the same index follow the same occurrence of
// the same anchor, and come in the order of the first text.
std::vector<std::vector<std::string_view>> align(std::span<const std::string_view> texts);

}  // namespace velocity::trial
