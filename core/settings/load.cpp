#include "core/settings/load.h"

#include <algorithm>

#include "core/settings/domains.h"
#include "core/settings/hosts.h"
#include "core/settings/hosts_dir.h"
#include "core/settings/inheritance.h"
#include "core/settings/kinds.h"
#include "core/settings/presets.h"
#include "core/settings/proxies.h"
#include "core/settings/push_rows.h"
#include "core/settings/text_file.h"
#include "core/settings/unknown_names.h"
#include "core/settings/velocity_ini.h"

namespace velocity::settings {
namespace {

Result<Assignments> read_envvars(const ServerSettings& sources) {
  if (sources.conf_dir.empty() && sources.config_file.empty()) return {};
  const std::string path =
      (sources.conf_dir.empty() ? directory_of(sources.config_file) : sources.conf_dir) +
      "/envvars";
  const Result<std::string> text = read_text_file(path);
  if (!text && text.error().code == ENOENT) return {};
  if (!text) return fail(text.error());
  return check_variable_names(parse_envvars(*text), path).map([&] {
    return from_envvars(*text, path);
  });
}

Result<Assignments> read_velocity_ini(std::string_view text, const std::string& path,
                                      std::vector<std::string>& warnings, UnknownKeys unknown) {
  std::vector<IniEntry> entries;
  if (auto merged = merge_ini(text, path, entries); !merged) return fail(merged.error());
  for (const std::string& other : override_paths(path)) {
    const Result<> merged = read_text_file(other).and_then(
        [&](const std::string& lines) { return merge_ini(lines, other, entries); });
    if (!merged && merged.error().code != ENOENT) return fail(merged.error());
  }
  return from_velocity_ini(std::move(entries), path, warnings, unknown);
}

Result<Assignments> read_config(const ServerSettings& sources, std::vector<std::string>& warnings,
                                UnknownKeys unknown) {
  if (sources.config_file.empty()) return {};
  const Result<std::string> text = read_text_file(sources.config_file);
  if (!text) return fail(text.error());
  if (is_velocity_ini(*text, sources.config_file)) {
    return read_velocity_ini(*text, sources.config_file, warnings, unknown);
  }
  return from_json(*text, sources.config_file, warnings, unknown);
}

Assignments concatenate(std::initializer_list<const Assignments*> layers) {
  Assignments all;
  for (const Assignments* layer : layers) all.insert(all.end(), layer->begin(), layer->end());
  return all;
}

// Of two assignments to one setting, the later wins.
Result<Scopes> settle(const Assignments& assignments) {
  Scopes scopes;
  for (auto next = assignments.begin(); next != assignments.end();) {
    const Assignment& each = *next++;
    const Result<> assigned = assign(each, scopes);
    if (assigned) continue;

    // The environment is not always the user's doing: Kubernetes sets VELOCITY_PORT=tcp://...
    // for a service of that name. So a wrong variable counts only where it would have won.
    const bool overridden =
        std::ranges::count(next, assignments.end(), each.setting, &Assignment::setting) > 0;
    if (each.origin.source != Origin::Source::kEnvironment || !overridden)
      return fail(assigned.error());
  }
  return scopes;
}

Result<ServerSettings> settle_server(const Assignments& assignments) {
  return settle(assignments).map([](Scopes scopes) { return std::move(scopes.server); });
}

Result<> gather_hosts(Scopes& scopes, std::vector<std::string>& warnings) {
  const std::string place = scopes.server.origin_of("Q.webserver.hosts").place;
  for (HostEntry& entry : scopes.hosts) locate_host(entry, place);
  if (scopes.server.hosts_dir.empty()) return {};
  return read_hosts_dir(scopes.server.hosts_dir, warnings).map([&](std::vector<HostEntry> more) {
    std::ranges::move(more, std::back_inserter(scopes.hosts));
  });
}

Result<std::string> default_root(const std::string& directory) {
  for (const char* name : {"public", "web"}) {
    if (auto root = Path{Path::Must::kBeDirectory}.read(text_value(name), directory)) return root;
  }
  return fail("no document root: {} has no public or web directory; name one with --root=DIR",
              directory);
}

}  // namespace

Result<Settings> load(const Invocation& invocation, std::vector<std::string>& warnings) {
  if (auto named = check_variable_names(invocation.environment, ""); !named)
    return fail(named.error());
  const Assignments flags = from_flags(invocation.flags, invocation.directory);
  const Assignments environment = from_environment(invocation.environment, invocation.directory);

  // The settings that no file can hold come first: they say which files to read.
  Assignments keyless = concatenate({&environment, &flags});
  std::erase_if(keyless, [](const Assignment& each) { return !each.setting->key.empty(); });
  const Result<ServerSettings> sources = settle_server(keyless);
  if (!sources) return fail(sources.error());
  const Result<Assignments> envvars = read_envvars(*sources);
  if (!envvars) return fail(envvars.error());
  const Result<Assignments> config = read_config(*sources, warnings, UnknownKeys::kRefuse);
  if (!config) return fail(config.error());

  Result<Scopes> scopes = settle(concatenate({&*envvars, &environment, &*config, &flags}));
  if (!scopes) return fail(scopes.error());
  if (auto gathered = gather_hosts(*scopes, warnings); !gathered) return fail(gathered.error());
  const Result<> checked = check_proxies(scopes->server).and_then([&] {
    return settle_domains(scopes->server, scopes->hosts);
  });
  if (!checked) return fail(checked.error());

  if (scopes->application.root.empty()) {
    Result<std::string> root = default_root(invocation.directory);
    if (!root && std::ranges::none_of(scopes->hosts, has_root)) return fail(root.error());
    scopes->application.root = root.value_or("");
  }

  Result<Settings> settings = make_applications(std::move(*scopes));
  if (!settings) return settings;
  for (const ApplicationSettings& application : settings->applications) {
    if (auto whole = check_push(application); !whole) return fail(whole.error());
  }
  std::ranges::move(suggest_presets(*settings), std::back_inserter(warnings));
  return settings;
}

Result<std::string> find_pid_file(const Invocation& invocation) {
  const auto settle_only = [](Assignments assignments, std::string_view flag) {
    std::erase_if(assignments, [&](const Assignment& each) { return each.setting->flag != flag; });
    return settle_server(assignments);
  };
  const Assignments flags = from_flags(invocation.flags, invocation.directory);
  const Assignments environment = from_environment(invocation.environment, invocation.directory);

  Result<ServerSettings> found = settle_only(flags, "--pid");
  if (found && found->pid_file.empty()) {
    std::vector<std::string> ignored;
    const Result<Assignments> config =
        settle_only(concatenate({&environment, &flags}), "--config")
            .and_then([&](const ServerSettings& sources) {
              return read_config(sources, ignored, UnknownKeys::kIgnore);
            });
    if (!config) return fail(config.error());
    found = settle_only(concatenate({&environment, &*config}), "--pid");
  }
  if (!found) return fail(found.error());
  if (found->pid_file.empty()) return fail("name the server's pid file with --pid=FILE");
  return found->pid_file;
}

}  // namespace velocity::settings
