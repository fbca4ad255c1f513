// The syntax of Exponential's ini files. velocity_ini.h gives the keys their meaning.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/settings/value.h"

namespace velocity::settings {

struct IniEntry {
  std::string section;
  std::string key;
  Value value;             // Text or a list.
  std::string path;        // Of the last file that changed it.
  std::string first_path;  // Of the first that named it.

  [[nodiscard]] bool is_empty() const { return value.text.empty() && value.items.empty(); }
  [[nodiscard]] std::string place() const;
};

// Lays one file over those before it: `Key=a` replaces, `Key[]=a` appends and `Key[]` empties.
// Names may have any letter case.
Result<> merge_ini(std::string_view text, const std::string& path, std::vector<IniEntry>& entries);

}  // namespace velocity::settings
