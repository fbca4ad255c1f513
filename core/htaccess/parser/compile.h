// From the text of a .htaccess file to its Config.
#pragma once

#include <memory>
#include <string_view>

#include "core/htaccess/parser/config.h"

namespace velocity::htaccess {

inline constexpr std::string_view kFileName = ".htaccess";
inline constexpr std::size_t kFileBytesMax = kMiB;

// `directory` is below the root, with both slashes. What is wrong becomes a fault or a note.
std::shared_ptr<const Config> compile(std::string_view text, std::string_view directory);

// For a file that cannot be read.
std::shared_ptr<const Config> refusing_config(std::string_view directory, const Error& error);

}  // namespace velocity::htaccess
