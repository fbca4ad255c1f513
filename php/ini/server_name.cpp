#include "php/ini/server_name.h"

#include "core/http/syntax.h"
#include "core/routing/host_map.h"
#include "php/ini/sections.h"

namespace velocity {
namespace {

// Set once, in the zygote.
struct ServerNames {
  std::vector<ZygoteHost> hosts;
  HostMap<const ZygoteHost*> by_name;
  std::vector<std::vector<std::string>> sections;  // For each site, the default one first.
  std::string for_unknown_hosts;                   // A section, or empty.
} server_names;

// The host's own name or, where there is no such thing, the one that the client used.
std::string_view own_name(const ZygoteHost* host, std::string_view asked) {
  return host == nullptr || host->names.front().starts_with('*') ? asked : host->names.front();
}

const ZygoteHost* find_host(std::string_view name) {
  const ZygoteHost* const* found = server_names.by_name.find(name);
  return found == nullptr ? nullptr : *found;
}

}  // namespace

void prepare_server_names(const ZygoteConfig& config) {
  server_names.hosts = config.hosts;
  for (const ZygoteHost& host : server_names.hosts) {
    for (const std::string& name : host.names) server_names.by_name.add(name, &host);
  }

  server_names.sections.resize(config.sites.size());
  if (config.sites.empty()) return;
  std::vector<std::string> names = host_section_names();
  // That of a host's own name, such as *.example.com, stands for the whole host.
  std::stable_partition(names.begin(), names.end(), [](const std::string& name) {
    const ZygoteHost* host = find_host(name);
    return host == nullptr || host->names.front() == name;
  });
  for (const std::string& name : names) {
    const ZygoteHost* host = find_host(name);
    const std::uint16_t site = host == nullptr ? 0 : host->site;
    server_names.sections[site].push_back(name);
    if (server_names.for_unknown_hosts.empty() && config.sites[site].root == config.sites[0].root) {
      server_names.for_unknown_hosts = name;
    }
  }
}

std::string_view server_name(const ScriptRequest& message) {
  std::string_view asked = host_of(message.host);
  if (asked.ends_with('.')) asked.remove_suffix(1);
  if (asked.empty()) asked = message.server_address;
  if (message.site >= server_names.sections.size()) return asked;

  const ZygoteHost* host = find_host(message.host);
  const std::string_view name = own_name(host, asked);
  const std::vector<std::string>& sections = server_names.sections[message.site];
  if (contains_ignoring_case(sections, name)) return name;
  if (!sections.empty()) return sections.front();
  const bool is_unknown = host == nullptr && message.site == 0;
  if (is_unknown && !server_names.for_unknown_hosts.empty()) return server_names.for_unknown_hosts;
  return would_pass_for_host_section(name) ? message.server_address : name;
}

}  // namespace velocity
