// The rows of the settings table for compression.
#pragma once

#include <vector>

namespace velocity::settings {

struct Setting;

std::vector<Setting> compression_rows();

}  // namespace velocity::settings
