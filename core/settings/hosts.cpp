#include "core/settings/hosts.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/settings/entry.h"
#include "core/settings/nearest.h"

namespace velocity::settings {
namespace {

// Yields it in lower case, and without a last dot.
struct HostName {
  using Type = std::string;

  static std::string allowed() {
    return "a host name such as example.com or *.example.com, in ASCII and without a port";
  }
  static Result<std::string> read(const Value& value, const std::string& /*base*/) {
    std::string name{trim(value.text)};
    std::ranges::transform(name, name.begin(), to_lower);
    if (name.ends_with('.')) name.pop_back();
    const std::string labels = '.' + name.substr(name.starts_with("*.") ? 2 : 0) + '.';
    if (value.shape != Value::Shape::kText || labels.find("..") != std::string::npos ||
        labels.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
      return refuse(value, allowed());
    }
    return name;
  }
};

// NOLINTNEXTLINE(misc-no-recursion): kJsonDepthMax bounds it.
void excuse_missing_files(Value& value) {
  value.may_name_missing_file = true;
  for (Value& item : value.items) excuse_missing_files(item);
}

const Setting* find_host_key(std::string_view key) {
  const auto found = std::ranges::find_if(all_settings(), [key](const Setting* setting) {
    return !setting->key.empty() && equals_ignoring_case(setting->host_key(), key);
  });
  return found == all_settings().end() ? nullptr : *found;
}

// A setting that lies in the map of that name. The server's count, so that they are refused as
// such.
const Setting* find_key_below(const std::string& key) {
  const auto found =
      std::ranges::find_if(all_settings(), [prefix = key + '.'](const Setting* each) {
        return starts_with_ignoring_case(each->host_key(), prefix);
      });
  return found == all_settings().end() ? nullptr : *found;
}

const std::vector<std::string>& host_keys() {
  static const auto kKeys = [] {
    std::vector<std::string> keys{"aliases", "cert", "key"};
    for (const Setting* setting : all_settings()) {
      if (setting->scope != Scope::kServer) keys.emplace_back(setting->host_key());
    }
    return keys;
  }();
  return kKeys;
}

// Descends through a host's maps until their names, joined by dots, make a key.
struct HostReader {
  const std::string& base;
  HostEntry entry;
  std::set<std::string> given;

  // NOLINTNEXTLINE(misc-no-recursion): kJsonDepthMax bounds it.
  Result<> visit_items(const Value& map, const std::string& prefix) {
    for (const Value& item : map.items) {
      if (item.shape == Value::Shape::kNull) continue;
      const std::string key = prefix + item.name;
      const Setting* inner = find_key_below(key);
      if (inner == nullptr) {
        if (auto read = visit(item, key); !read) return fail("{}: {}", key, read.error().message);
      } else if (!is_map(item)) {
        return fail("{}: {} is not a map of settings, such as {}", key, describe(item),
                    inner->host_key());
      } else if (auto visited = visit_items(item, key + '.'); !visited) {
        return visited;
      }
    }
    return {};
  }

  Result<> visit(const Value& value, std::string key) {
    std::ranges::transform(key, key.begin(), to_lower);
    if (!given.insert(key).second) return fail("set twice; keep one");

    Host& host = entry.host;
    if (key == "aliases") {
      return ListOf<HostName>{{}, ','}.read(value, base).map([&host](const auto& aliases) {
        host.names.insert(host.names.end(), aliases.begin(), aliases.end());
      });
    }
    if (key == "cert" || key == "key") {
      std::string& file = key == "cert" ? host.cert_file : host.key_file;
      return Path{}.read(value, base).map([&file](const std::string& path) { file = path; });
    }

    const Setting* setting = find_host_key(key);
    if (setting == nullptr)
      return fail("unknown, and the nearest is {}", nearest_name(key, host_keys()));
    if (setting->scope == Scope::kServer) {
      return fail("it holds for the whole server, so set it as {}", setting->name());
    }
    const Origin origin{Origin::Source::kFile, std::string{setting->host_key()}};
    excuse_missing_files(
        entry.assignments.emplace_back(Assignment{setting, value, origin, base}).value);
    return {};
  }
};

}  // namespace

Result<HostEntry> read_host(const Value& value, const std::string& base) {
  const auto name = HostName::read(text_value(value.name), base);
  if (!name) return fail(name.error());
  if (!is_map(value)) return fail("{} is not a map of settings, such as root", describe(value));

  HostReader reader{base, {{.names = {*name}}}};
  if (auto visited = reader.visit_items(value, ""); !visited) return fail(visited.error());
  const Host& host = reader.entry.host;
  if (host.cert_file.empty() && !host.key_file.empty()) return fail("it has a key but no cert");
  return std::move(reader.entry);
}

void locate_host(HostEntry& entry, const std::string& place) {
  entry.place.insert(0, entry.place.empty() ? place : place + ": ");
  for (Assignment& each : entry.assignments) each.origin.place.insert(0, place + ": ");
}

Result<Hosts::Type> Hosts::read(const Value& value, const std::string& base) {
  if (!is_map(value) || value.items.size() > kHostsMax) return refuse(value, allowed());

  Type hosts;
  for (const Value& item : value.items) {
    const auto name = HostName::read(text_value(item.name), base);
    if (!name) return fail(name.error());
    auto entry = read_host(item, base);
    if (!entry) return fail("{}: {}", *name, entry.error().message);
    locate_host(hosts.emplace_back(std::move(*entry)), *name);
  }
  return hosts;
}

std::string Hosts::show(const Type& hosts) {
  std::vector<std::string> names;
  for (const HostEntry& entry : hosts) names.push_back(entry.host.names.front());
  return ListOf<Text>::show(names);
}

}  // namespace velocity::settings
