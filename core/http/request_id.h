// The id that ties a request to its log lines, here and in the systems before and behind.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace velocity {

inline constexpr std::string_view kRequestIdField = "X-Request-Id";
inline constexpr std::size_t kRequestIdBytesMax = 128;

// Hexadecimal, and as long as nginx's $request_id.
using MadeRequestId = std::array<char, 32>;

// Only what is harmless in a log line, a header and a page.
bool is_well_formed_request_id(std::string_view id);

// Unique, but no secret. A process that has made one must not fork another that does.
MadeRequestId make_request_id();

// What ends a log line about that request. Empty without an id.
std::string request_tag(std::string_view id);

}  // namespace velocity
