#include "core/settings/assignments.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/settings/entry.h"
#include "core/settings/json.h"
#include "core/settings/unknown_names.h"

namespace velocity::settings {
namespace {

using Source = Origin::Source;

constexpr std::size_t kUnknownKeysShownMax = 10;

const Variables::value_type* first_set(const Variables& variables, const Setting& setting) {
  std::vector<std::string> names = setting.other_variables;
  if (!setting.variable().empty()) names.insert(names.begin(), setting.variable());
  for (const std::string& name : names) {
    const auto found = variables.find(name);
    if (found != variables.end() && !trim(found->second, " \t\r\n").empty()) return &*found;
  }
  return nullptr;
}

// Several lines make a list. A variable that came from a file with CRLF line ends still has a CR.
Value variable_value(std::string_view text) {
  Value list{Value::Shape::kList};
  while (!text.empty()) {
    const std::string_view line = trim(take_until(text, '\n'), " \t\r");
    if (!line.empty()) list.items.push_back(text_value(std::string{line}));
  }
  return list.items.size() == 1 ? list.items.front() : list;
}

const Setting* find_key(std::string_view key) {
  for (const Setting* setting : all_settings()) {
    if (!setting->key.empty() && equals_ignoring_case(setting->name(), key)) return setting;
  }
  return nullptr;
}

// The keys that begin with `prefix`.
std::vector<std::string> keys_under(std::string_view prefix) {
  std::vector<std::string> keys;
  for (const Setting* setting : all_settings()) {
    if (!setting->key.empty() && starts_with_ignoring_case(setting->name(), prefix)) {
      keys.push_back(setting->name());
    }
  }
  return keys;
}

// What stands at or above a secret's key may be the secret.
std::string describe_at(std::string_view key, const Value& value) {
  for (const char* secret : {"Q.dashboard", "Q.webserver.cluster", "Q.webserver.push"}) {
    if (starts_with_ignoring_case(key, secret)) return "(hidden)";
  }
  return describe(value);
}

// Descends through a file's maps until their names, joined by dots, make a key.
struct KeyFinder {
  const std::string& path;
  Assignments found;
  std::vector<std::string> complaints;  // About unknown keys.
  std::vector<std::string> application_keys;

  Result<> visit_items(const Value& map, const std::string& prefix) {
    for (const Value& item : map.items) {
      if (auto visited = visit(item, full_key(prefix + item.name)); !visited) return visited;
    }
    return {};
  }

  Result<> visit(const Value& value, const std::string& key) {
    if (value.shape == Value::Shape::kNull) return {};
    if (const Setting* setting = find_key(key)) return add(*setting, value);

    const std::vector<std::string> inner = keys_under(key + '.');
    if (inner.empty()) {
      note_unknown(key, value);
      return {};
    }
    if (is_map(value)) return visit_items(value, key + '.');
    return fail("{} in {}: {} is not a map of settings, such as {}", key, path,
                describe_at(key, value), inner.front());
  }

  void note_unknown(const std::string& key, const Value& value) {
    if (complaints.size() == kUnknownKeysShownMax) return;
    if (const Result<> checked = check_unknown_key(key, value, path); !checked) {
      complaints.push_back(checked.error().message);
    } else {
      application_keys.push_back(key);
    }
  }

  Result<> add(const Setting& setting, const Value& value) {
    const std::string place = fmt::format("{} in {}", setting.name(), path);
    const auto earlier = std::ranges::find(found, &setting, &Assignment::setting);
    if (earlier != found.end()) {
      return fail("{}: set twice, to {} and to {}; keep one", place,
                  describe_at(place, earlier->value), describe_at(place, value));
    }
    found.push_back({&setting, value, {Source::kFile, place}, directory_of(path)});
    return {};
  }
};

}  // namespace

Assignments from_flags(const std::vector<Flag>& flags, const std::string& directory) {
  Assignments assignments;
  for (const auto& [setting, text] : flags) {
    const auto earlier = std::ranges::find(assignments, setting, &Assignment::setting);
    if (setting->flags_add_up && earlier != assignments.end()) {
      earlier->value.text += ',' + text;
      continue;
    }
    const std::string place{setting->short_flag.empty() ? setting->flag : setting->short_flag};
    assignments.push_back({setting, text_value(text), {Source::kFlag, place}, directory});
  }
  return assignments;
}

Assignments from_environment(const Variables& environment, const std::string& directory) {
  Assignments assignments;
  for (const Setting* setting : all_settings()) {
    if (const auto* variable = first_set(environment, *setting)) {
      const auto& [name, text] = *variable;
      assignments.push_back(
          {setting, variable_value(text), {Source::kEnvironment, name}, directory});
    }
  }
  return assignments;
}

Assignments from_envvars(std::string_view text, const std::string& path) {
  const Variables variables = parse_envvars(text);
  Assignments assignments;
  for (const Setting* setting : all_settings()) {
    if (setting->key.empty()) continue;  // Those say which files to read.
    if (const auto* variable = first_set(variables, *setting)) {
      const Origin origin{Source::kEnvironment, fmt::format("{} in {}", variable->first, path)};
      assignments.push_back({setting, text_value(variable->second), origin, directory_of(path)});
    }
  }
  return assignments;
}

Result<Assignments> from_json(std::string_view text, const std::string& path,
                              std::vector<std::string>& warnings, UnknownKeys unknown) {
  const Result<Value> document = parse_json(text);
  if (!document) return fail("{} is not valid JSON: {}", path, document.error().message);
  if (document->shape != Value::Shape::kMap) {
    return fail(R"({} must hold a map, such as {{"Q": {{"webserver": {{"port": 8080}}}}}})", path);
  }
  KeyFinder finder{path};
  if (auto visited = finder.visit_items(*document, ""); !visited) return fail(visited.error());
  if (unknown == UnknownKeys::kRefuse && !finder.complaints.empty()) {
    return fail("{}; correct or remove what is unknown", fmt::join(finder.complaints, "; "));
  }
  if (!finder.application_keys.empty()) {
    warnings.push_back(fmt::format("in {}, these are not the server's and are ignored: {}", path,
                                   fmt::join(finder.application_keys, ", ")));
  }
  return std::move(finder.found);
}

std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace velocity::settings
