// Ready settings for well-known applications: the files of presets/, which the build embeds.
#pragma once

#include "core/settings/assignments.h"

namespace velocity::settings {

// A kind of value, as in kinds.h. Yields the name in lower case, and "" for "none".
struct PresetName {
  using Type = std::string;
  std::string_view placeholder = "NAME";

  static std::string allowed();
  static Result<std::string> read(const Value& value, const std::string& base);
  static std::string show(const std::string& name) { return name; }
};

// Lays the site's preset, if it has one, under the settings that the user gave. The user's rules
// stay in front of the preset's, and cookies and variables add up.
void apply_preset(Scopes& scopes);

// A line for each application whose files show an application that has a preset, but which names
// none.
std::vector<std::string> suggest_presets(const Settings& settings);
// In place of that warning, for the start-up's lines, where a ready warm-up names the framework.
std::string offer_preset(const ApplicationSettings& application);

}  // namespace velocity::settings
