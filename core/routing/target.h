// The target of a rule: a URL in which $1 to $9 and $host stand for a visitor's text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/result.h"
#include "core/routing/site.h"

namespace velocity {

// An error continues a sentence that starts with the target.
Result<> check_target(const Rule& rule);

// Whether the path in a proxy's URL is all that the upstream gets, and not only a new prefix.
constexpr bool is_whole_target(std::string_view path) {
  return path.find_first_of("$?") != std::string_view::npos;
}

struct TargetInputs {
  Pattern::Groups groups;  // Of the decoded path.
  std::string_view host;   // With any port.
  std::string_view query;  // As sent, without its '?'.
};

// The URL, with the visitor's query behind its own. Each variable is escaped for the part that it
// stands in, and cannot leave that part. Nothing if the path would gain a ".." segment.
std::optional<std::string> expand_target(std::string_view target, const TargetInputs& inputs);

}  // namespace velocity
