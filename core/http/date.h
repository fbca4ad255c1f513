// HTTP dates (RFC 9110, section 5.6.7).
#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace velocity {

std::string format_http_date(std::time_t time);
std::optional<std::time_t> parse_http_date(std::string_view text);

}  // namespace velocity
