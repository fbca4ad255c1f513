#include "core/settings/hosts.h"

#include <set>

#include "core/base/text.h"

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
  if (item.shape == Value::Shape::kNull) return {};
  if (is("aliases")) {
    return ListOf<HostName>{{}, ','}.read(item, base).map([&host](const auto& aliases) {
      host.names.insert(host.names.end(), aliases.begin(), aliases.end());
    });
  }
  if (is("cert") || is("key")) {
    std::string& file = is("cert") ? host.cert_file : host.key_file;
    return Path{}.read(item, base).map([&file](const std::string& path) { file = path; });
  }
  // To ignore one of these would serve another site under this name.
  if (is("root") || is("preset") || is("rules") || is("env")) {
    return fail("not supported: all hosts serve one site, and take only aliases, cert and key");
  }
  return fail("unknown; a host takes aliases, cert and key");
}

Result<VirtualHost> read_host(const Value& value, const std::string& base) {
  const auto name = HostName::read(text_value(value.name), base);
  if (!name) return fail(name.error());
  // PHP's json_encode() writes an empty map as [].
  const bool is_empty_list = value.shape == Value::Shape::kList && value.items.empty();
  if (value.shape != Value::Shape::kMap && !is_empty_list) {
    return fail("{}: {} is not a map with aliases, cert and key", *name, describe(value));
  }
  VirtualHost host{.names = {*name}};
  for (const Value& item : value.items) {
    if (auto read = read_host_key(item, base, host); !read) {
      return fail("{}: {}: {}", *name, item.name, read.error().message);
    }
  }
  if (host.cert_file.empty() && !host.key_file.empty()) {
    return fail("{}: it has a key but no cert", *name);
  }
  return host;
}

}  // namespace

Result<Hosts::Type> Hosts::read(const Value& value, const std::string& base) {
  if (value.shape == Value::Shape::kList && value.items.empty()) return {};
  if (value.shape != Value::Shape::kMap) return refuse(value, allowed());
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

}  // namespace velocity::settings
