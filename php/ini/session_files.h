// Where PHP keeps sessions, by the ini values that every request begins with. PHP must have
// started.
#pragma once

#include <optional>
#include <string_view>

#include "core/protocol/control.h"

namespace velocity {

// session.save_path, which is [LEVELS;[MODE;]]DIRECTORY.
struct SavePath {
  std::string_view options;    // With their last semicolon.
  std::string_view directory;  // Empty for the temporary one.

  // Whether the files lie in subdirectories.
  [[nodiscard]] bool has_levels() const;
};

// Nothing unless sessions are files.
std::optional<SavePath> find_save_path();
control::SessionFiles find_session_files();

}  // namespace velocity
