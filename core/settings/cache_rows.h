// The rows of the settings table for the response cache.
#pragma once

#include <vector>

namespace velocity::settings {

struct Setting;

std::vector<Setting> cache_rows();

}  // namespace velocity::settings
