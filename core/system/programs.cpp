#include "core/system/programs.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "core/base/text.h"

namespace velocity {

std::optional<std::string> find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::string_view directories = path == nullptr ? "/usr/local/bin:/usr/bin:/bin" : path;
  if (name.find('/') != std::string::npos) directories = ".";
  while (!directories.empty()) {
    std::error_code ignored;
    const auto candidate = std::filesystem::absolute(
        std::filesystem::path{take_until(directories, ':')} / name, ignored);
    if (is_regular_file(candidate, ignored) && ::access(candidate.c_str(), X_OK) == 0) {
      return candidate.native();
    }
  }
  return std::nullopt;
}

}  // namespace velocity
