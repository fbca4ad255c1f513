#include "core/settings/unknown_names.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/base/text.h"
#include "core/settings/assignments.h"
#include "core/settings/entry.h"
#include "core/settings/nearest.h"

namespace velocity::settings {
namespace {

constexpr std::string_view kVariablePrefix = "VELOCITY_";
// Where the settings are, the innermost first. Exponential's applications share the last two.
constexpr std::array<std::string_view, 3> kKeyPrefixes{"Q.webserver.", "Q.web.", "Q."};

// Every key, and every map on the way to one.
const std::vector<std::string>& keys_and_maps() {
  static const auto kNames = [] {
    std::set<std::string> names;
    for (const Setting* setting : all_settings()) {
      if (setting->key.empty()) continue;
      for (std::string name = setting->name(); names.insert(name).second;) {
        name = name.substr(0, name.rfind('.'));
      }
    }
    return std::vector(names.begin(), names.end());
  }();
  return kNames;
}

bool lies_in_own_map(std::string_view key) {
  return std::ranges::any_of(keys_and_maps(), [key](const std::string& name) {
    return name != "Q" && name != "Q.web" && starts_with_ignoring_case(key, name + '.');
  });
}

std::string without_key_prefix(std::string_view key) {
  for (const std::string_view prefix : kKeyPrefixes) {
    if (starts_with_ignoring_case(key, prefix)) return std::string{key.substr(prefix.size())};
  }
  return std::string{key};
}

// Whether `value` at `key`, which has lost its prefix, was meant for this setting.
bool was_meant_for(const Setting& setting, const std::string& key, const Value& value,
                   const std::string& base) {
  const auto is_accepted = [&] {
    Scopes scratch;
    return setting.assign(value, base, scratch).has_value();
  };
  const std::string name = setting.name();
  // Rules are unmistakable wherever they stand.
  if (value.shape == Value::Shape::kList && !value.items.empty() && is_map(value.items.front())) {
    return is_misspelling(last_part(key), last_part(name)) && is_accepted();
  }
  const bool resembles = std::ranges::any_of(kKeyPrefixes, [&](std::string_view prefix) {
    return is_misspelling(std::string{prefix} + key, name);
  });
  // An application has maps such as Users and Q.socket, where the server takes one word.
  return resembles && (!is_map(value) || is_accepted());
}

// NOLINTNEXTLINE(misc-no-recursion): kJsonDepthMax bounds it.
std::optional<std::string> find_misplaced(const std::string& key, const Value& value,
                                          const std::string& base) {
  for (const Setting* setting : all_settings()) {
    if (!setting->key.empty() && was_meant_for(*setting, key, value, base)) return setting->name();
  }
  if (value.shape != Value::Shape::kMap) return std::nullopt;
  for (const Value& item : value.items) {
    if (auto found = find_misplaced(key + '.' + item.name, item, base)) return found;
  }
  return std::nullopt;
}

std::optional<std::string> find_meant_key(const std::string& key, const Value& value,
                                          const std::string& base) {
  for (const Setting* setting : all_settings()) {
    if (starts_with_ignoring_case(key, setting->name() + '.')) return setting->name();
  }
  if (lies_in_own_map(key)) return nearest_name(key, keys_and_maps());
  for (const std::string& name : keys_and_maps()) {
    if (is_misspelling(key, name) || is_misspelling("Q." + key, name)) return name;
  }
  return find_misplaced(without_key_prefix(key), value, base);
}

std::string without_separators(std::string_view name) {
  std::string letters{name};
  std::erase_if(letters, [](char c) { return c == '_' || c == '.' || c == '-'; });
  return letters;
}

const Setting* find_meant_setting(std::string_view variable) {
  const std::string word = without_separators(variable.substr(kVariablePrefix.size()));
  const auto resembles = [&word](std::string_view name) {
    return is_misspelling(word, without_separators(name));
  };
  const Setting* by_key = nullptr;
  for (const Setting* setting : all_settings()) {
    const std::string own = setting->variable();
    if (!own.empty() && resembles(own.substr(kVariablePrefix.size()))) return setting;
    if (by_key == nullptr && resembles(without_key_prefix(setting->name()))) by_key = setting;
  }
  return by_key;
}

}  // namespace

Result<> check_unknown_key(const std::string& key, const Value& value, const std::string& path) {
  const std::optional<std::string> meant = find_meant_key(key, value, directory_of(path));
  if (!meant) return {};
  return fail("{} in {} is unknown, and the nearest key is {}", key, path, *meant);
}

Result<> check_variable_names(const Variables& variables, const std::string& path) {
  for (const auto& [name, text] : variables) {
    // Kubernetes sets variables such as VELOCITY_HTTP_PORT=tcp://... for each service.
    if (!starts_with_ignoring_case(name, kVariablePrefix) || text.starts_with("tcp://") ||
        trim(text, " \t\r\n").empty() ||
        std::ranges::count(all_settings(), name, &Setting::variable) > 0) {
      continue;
    }
    const Setting* meant = find_meant_setting(name);
    if (meant == nullptr) continue;
    const std::string place = path.empty() ? name : fmt::format("{} in {}", name, path);
    if (meant->variable().empty()) {
      return fail("{} is unknown; only the --config file can set {}", place, meant->name());
    }
    return fail("{} is unknown, and the nearest variable is {}", place, meant->variable());
  }
  return {};
}

}  // namespace velocity::settings
