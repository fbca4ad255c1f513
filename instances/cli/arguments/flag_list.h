// The flags that the parser accepts, as the manual and the completions need them.
#pragma once

#include <string>
#include <vector>

namespace velocity {

struct ListedFlag {
  std::vector<std::string> names;  // With their dashes, the long one last.
  std::string placeholder;         // Empty if it needs no value.
  std::string help;
  std::string group;
};

using FlagList = std::vector<ListedFlag>;

}  // namespace velocity
