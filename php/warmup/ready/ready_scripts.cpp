#include "php/warmup/ready/ready_scripts.h"

#include <map>

namespace velocity {

std::optional<std::string_view> find_ready_script(std::string_view name) {
  const std::map<std::string_view, std::string_view> scripts{
#include "ready_scripts.inc"
  };
  const auto found = scripts.find(name);
  if (found == scripts.end()) return std::nullopt;
  return found->second;
}

}  // namespace velocity
