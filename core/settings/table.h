// The one description of every setting. Flags, files, variables, --help and docs/settings.md all
// walk it, and read the defaults from Settings{}.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/settings/settings.h"
#include "core/settings/value.h"

namespace velocity::settings {

// What a row says in words.
struct Description {
  std::string_view key;  // "W." stands for "Q.webserver.". Empty if no file can set it.
  std::string_view flag;
  std::string_view short_flag;
  std::string_view help;
  std::string_view default_phrase;  // For a default that Settings{} cannot hold.
  // Exponential's variables, from the environment and then from `envvars`. The first one wins.
  std::vector<std::string> other_variables;
  std::string_view own_variable;  // For a setting without a flag.
};

struct Setting : Description {
  std::string_view placeholder;  // Empty if the flag needs no value.
  std::string allowed;
  // Replaces the field, or adds to it if it is a map. A relative path counts from `base`.
  std::function<Result<>(const Value&, const std::string& base, Settings&)> assign;
  std::function<std::string(const Settings&)> show;

  [[nodiscard]] std::string name() const;      // The key in full, else the flag.
  [[nodiscard]] std::string variable() const;  // VELOCITY_PHP_INI for --php-ini; "" for none.
  [[nodiscard]] std::string default_text() const;
};

struct Section {
  std::string_view title;
  std::vector<Setting> settings;
};

const std::vector<Section>& sections();
const std::vector<const Setting*>& all_settings();

// Spells out a leading "W".
std::string full_key(std::string_view key);

}  // namespace velocity::settings
