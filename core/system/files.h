// Whole-file reads and writes, for settings and /proc rather than for requests.
#pragma once

#include <string>
#include <string_view>

#include "core/base/result.h"
#include "core/base/units.h"
#include "core/system/fd.h"

namespace velocity {

inline constexpr std::size_t kWholeFileBytesMax = 64 * kMiB;

// From the descriptor's current offset to its end.
Result<std::string> read_all(int fd);
Result<std::string> read_file(const std::string& path);
Result<> write_all(int fd, std::string_view bytes);
// A file in memory that holds `bytes`, for one other process to read_all().
Result<Fd> make_memory_file(std::string_view bytes);
// Where an open file is now. The kernel adds " (deleted)" once it is nowhere.
Result<std::string> path_of(int fd);

}  // namespace velocity
