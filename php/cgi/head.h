// The head of a CGI program's output (RFC 3875, section 6).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/result.h"

namespace velocity {

// Where the body starts, or nothing while the blank line is still to come.
std::optional<std::size_t> find_cgi_body(std::string_view output);

// To the form that Report describes. The error completes a sentence about the program.
Result<std::string> translate_cgi_head(std::string_view head);

}  // namespace velocity
