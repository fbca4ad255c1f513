// The rows of the settings table for servers that work together.
#pragma once

#include <vector>

namespace velocity::settings {

struct Setting;

std::vector<Setting> cluster_rows();

}  // namespace velocity::settings
