#include "core/settings/hosts.h"

#include <array>
#include <set>

#include "core/base/text.h"
#include "core/settings/nearest.h"
#include "core/settings/presets.h"
#include "core/settings/rules.h"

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

Result<> read_host_key(const Value& item, const std::string& base, VirtualHost& host) {
  const auto is = [&item](std::string_view key) { return equals_ignoring_case(item.name, key); };
  const auto read_site_key = [&](const auto& kind, auto field) {
    SiteSettings& site = host.site ? *host.site : host.site.emplace();
    return kind.read(item, base).map([&](auto value) { site.*field = std::move(value); });
  };
  if (is("aliases")) {
    return ListOf<HostName>{{}, ','}.read(item, base).map([&host](const auto& aliases) {
      host.names.insert(host.names.end(), aliases.begin(), aliases.end());
    });
  }
  if (is("cert") || is("key")) {
    std::string& file = is("cert") ? host.cert_file : host.key_file;
    return Path{}.read(item, base).map([&file](const std::string& path) { file = path; });
  }
  if (is("root")) return read_site_key(Path{Path::Must::kBeDirectory}, &SiteSettings::root);
  if (is("preset")) {
    // "none" stays as it is: unlike no preset at all, it inherits none and wants no suggestion.
    return read_site_key(PresetName{}, &SiteSettings::preset).map([&host] {
      if (host.site->preset.empty()) host.site->preset = kNoPreset;
    });
  }
  if (is("rules")) return read_site_key(Rules{}, &SiteSettings::rules);
  if (is("env")) return read_site_key(Pairs{}, &SiteSettings::env);
  static const auto kNames =
      std::to_array<std::string>({"aliases", "cert", "key", "root", "preset", "rules", "env"});
  return fail("unknown; a host takes {}, and the nearest is {}", Hosts::kKeys,
              nearest_name(item.name, kNames));
}

Result<VirtualHost> read_host(const Value& value, const std::string& base) {
  const auto name = HostName::read(text_value(value.name), base);
  if (!name) return fail(name.error());
  // PHP's json_encode() writes an empty map as [].
  const bool is_empty_list = value.shape == Value::Shape::kList && value.items.empty();
  if (value.shape != Value::Shape::kMap && !is_empty_list) {
    return fail("{}: {} is not a map with {}", *name, describe(value), Hosts::kKeys);
  }
  VirtualHost host{.names = {*name}};
  std::set<std::string> given;
  for (const Value& item : value.items) {
    if (item.shape == Value::Shape::kNull) continue;
    std::string key = item.name;
    std::ranges::transform(key, key.begin(), to_lower);
    if (!given.insert(key).second) return fail("{}: {}: set twice; keep one", *name, key);
    if (auto read = read_host_key(item, base, host); !read) {
      return fail("{}: {}: {}", *name, item.name, read.error().message);
    }
  }
  if (host.cert_file.empty() && !host.key_file.empty()) {
    return fail("{}: it has a key but no cert", *name);
  }
  return host;
}

// Another root is another application, to which the server's preset and scripts do not apply.
SiteSettings inherit(SiteSettings own, const SiteSettings& server, std::string_view host_name) {
  SiteSettings site = server;
  if (!own.root.empty()) site = {.root = own.root, .cache_skip_cookies = server.cache_skip_cookies};
  if (!own.preset.empty()) site.preset = own.preset;
  site.rules = server.rules;
  for (Rule& rule : own.rules) {
    rule.origin += fmt::format(" of the host {}", host_name);
    site.rules.push_back(std::move(rule));
  }
  site.env = std::move(own.env);  // The server's is in PHP's environment.
  return site;
}

}  // namespace

Result<Hosts::Type> Hosts::read(const Value& value, const std::string& base) {
  if (value.shape == Value::Shape::kList && value.items.empty()) return {};
  if (value.shape != Value::Shape::kMap || value.items.size() > kHostsMax) {
    return refuse(value, allowed());
  }
  Type hosts;
  std::set<std::string> taken;
  for (const Value& item : value.items) {
    auto host = read_host(item, base);
    if (!host) return fail(host.error());
    for (const std::string& name : host->names) {
      if (!taken.insert(name).second) return fail("{} is named twice; keep one", name);
    }
    hosts.push_back(std::move(*host));
  }
  return hosts;
}

std::string Hosts::show(const Type& hosts) {
  std::vector<std::string> names;
  for (const VirtualHost& host : hosts) names.push_back(host.names.front());
  return ListOf<Text>::show(names);
}

bool has_host_with_root(const Settings& settings) {
  return std::ranges::any_of(settings.hosts, [](const VirtualHost& host) {
    return host.site && !host.site->root.empty();
  });
}

Result<> complete_hosts(Settings& settings) {
  for (VirtualHost& host : settings.hosts) {
    if (host.site) host.site = inherit(std::move(*host.site), settings, host.names.front());
    if ((host.site ? host.site->root : settings.root).empty()) {
      return fail("{}: {} has no root, and the server has none to lend it; name one, or --root=DIR",
                  settings.origin_of("Q.webserver.hosts").place, host.names.front());
    }
  }
  return {};
}

const std::string& main_root(const Settings& settings) {
  if (!settings.root.empty() || settings.hosts.empty()) return settings.root;
  const auto& first = settings.hosts.front().site;
  return first ? first->root : settings.root;
}

}  // namespace velocity::settings
