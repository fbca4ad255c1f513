#pragma once

#include <string>

namespace velocity::settings {

// The text of docs/reference/settings.md.
std::string reference_page();

}  // namespace velocity::settings
