// The rows of the settings table for rules, front controllers and configured headers.
#pragma once

#include <vector>

namespace velocity::settings {

struct Setting;

std::vector<Setting> routing_rows();

}  // namespace velocity::settings
