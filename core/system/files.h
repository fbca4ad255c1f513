// Whole-file reads and writes, for settings and /proc rather than for requests.
#pragma once

#include <string>
#include <string_view>

#include "core/base/result.h"
#include "core/base/units.h"

namespace velocity {

inline constexpr std::size_t kWholeFileBytesMax = 64 * kMiB;

// From the descriptor's current offset to its end.
Result<std::string> read_all(int fd);
Result<std::string> read_file(const std::string& path);
Result<> write_all(int fd, std::string_view bytes);

}  // namespace velocity
