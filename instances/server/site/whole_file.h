// Reads a file that configures a site, such as a .htaccess or a file of passwords.
#pragma once

#include "instances/server/site/directories.h"

namespace velocity {

// `handle` is from Directories::open(). An error continues a sentence about the file.
Result<std::string> read_whole_file(const Fd& handle, std::size_t bytes_max,
                                    const Directories& directories);

}  // namespace velocity
