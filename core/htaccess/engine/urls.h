// Escapes and full URLs, as Apache writes them.
#pragma once

#include <string>
#include <string_view>

namespace velocity::htaccess {

void append_escape(char c, std::string& text);
// Of all that may not stand in a path.
std::string escape_path(std::string_view text);
// Empty for a bad escape or a NUL. An escaped slash stays as it is.
std::string unescape_path(std::string_view text);

// How much of a full URL is its scheme and its authority. 0 for any other text.
std::size_t origin_bytes(std::string_view url);
// Such as "https://example.com:8443".
std::string own_origin(std::string_view host, bool secure);

}  // namespace velocity::htaccess
