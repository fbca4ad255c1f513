// The head of a CGI program's output (RFC 3875, section 6).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/result.h"

namespace velocity {

// Where the body starts, or nothing while the blank line is still to come.
std::optional<std::size_t> find_cgi_body(std::string_view output);

struct CgiHead {
  std::string text;                    // In the form that Report describes.
  std::optional<std::string> dropped;  // The first name that HTTP does not allow.
};

// The error completes a sentence about the program.
Result<CgiHead> translate_cgi_head(std::string_view head);

}  // namespace velocity
