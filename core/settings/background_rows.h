// The rows of the settings table for jobs and scheduled tasks.
#pragma once

#include <cstddef>
#include <vector>

namespace velocity::settings {

struct Setting;

inline constexpr std::size_t kBackgroundEntriesMax = 256;  // Jobs, and as many tasks.
inline constexpr std::size_t kBackgroundNameBytesMax = 64;
inline constexpr unsigned kJobProcessesMax = 256;  // Of one job.

std::vector<Setting> background_rows();

}  // namespace velocity::settings
