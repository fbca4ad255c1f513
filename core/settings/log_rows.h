// The rows of the settings table for proxies and logs.
#pragma once

#include <vector>

namespace velocity::settings {

struct Setting;

std::vector<Setting> log_rows();

}  // namespace velocity::settings
