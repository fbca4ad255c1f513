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
  std::string first_section;  // Of any site. It is the default for unknown hosts.
} server_names;

// The host's own name or, where there is no such thing, the one that the client used.
std::string_view own_name(const ZygoteHost* host, std::string_view asked) {
  return host == nullptr || host->names.front().starts_with('*') ? asked : host->names.front();
}

const ZygoteHost* find_host(std::string_view name) {
  const ZygoteHost* const* found = server_names.by_name.find(name);
  return found == nullptr ? nullptr : *found;
}

// Applications may share a php.ini. A section belongs to the one that a request for its name
// reaches.
std::vector<std::string> own_section_names(const ZygoteConfig& config) {
  std::vector<std::string> names = host_section_names();
  if (names.empty()) return names;
  HostMap<bool> is_own;
  for (const ZygoteHost& host : config.hosts) {
    for (const std::string& name : host.names) is_own.add(name, true);
  }
  for (const std::string& name : config.foreign_hosts) is_own.add(name, false);
  std::erase_if(names, [&](const std::string& name) {
    const bool* found = is_own.find(name);
    return !(found == nullptr ? config.serves_unknown_hosts : *found);
  });
  return names;
}

}  // namespace

void prepare_server_names(const ZygoteConfig& config) {
  server_names.hosts = config.hosts;
  for (const ZygoteHost& host : server_names.hosts) {
    for (const std::string& name : host.names) server_names.by_name.add(name, &host);
  }

  server_names.sections.resize(config.sites.size());
  if (config.sites.empty()) return;
  std::vector<std::string> names = own_section_names(config);
  // That of a host's own name, such as *.example.com, stands for the whole host.
  std::stable_partition(names.begin(), names.end(), [](const std::string& name) {
    const ZygoteHost* host = find_host(name);
    return host == nullptr || host->names.front() == name;
  });
  for (const std::string& name : names) {
    const ZygoteHost* host = find_host(name);
    server_names.sections[host == nullptr ? 0 : host->site].push_back(name);
  }
  if (!names.empty()) server_names.first_section = names.front();
}

bool has_own_host_sections() { return !server_names.first_section.empty(); }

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
  if (is_unknown && has_own_host_sections()) return server_names.first_section;
  return would_pass_for_host_section(name) ? message.server_address : name;
}

}  // namespace velocity
