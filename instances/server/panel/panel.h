// The control panel: one page that holds its own style and script, and no figure or secret.
#pragma once

#include <string_view>

namespace velocity::panel {

inline constexpr std::string_view kContentType = "text/html; charset=utf-8";

// Both last as long as the process.
std::string_view page();
// Admits that style, that script and calls to the page's own origin, and nothing else.
std::string_view content_security_policy();

}  // namespace velocity::panel
