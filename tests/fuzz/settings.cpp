// Settings from each of their sources, which the first byte picks. Nothing is opened: paths are
// only looked up, from /usr, so that an input can name a directory (bin) and a file (bin/env).
#include <ctime>
#include <set>

#include "core/base/json_text.h"
#include "core/jobs/calendar.h"
#include "core/settings/hosts.h"
#include "core/settings/inheritance.h"
#include "core/settings/json.h"
#include "core/settings/velocity_ini.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

using settings::Assignments;
using settings::Setting;
using Reader = Result<Assignments> (*)(std::string_view text);

Result<Assignments> read_as_json(std::string_view text) {
  std::vector<std::string> warnings;
  return settings::from_json(text, "/usr/velocity.json", warnings);
}

Result<Assignments> read_as_ini(std::string_view text) {
  const std::string path = "/usr/settings/velocity.ini";
  std::vector<std::string> warnings;
  std::vector<settings::IniEntry> entries;
  return settings::merge_ini(text, path, entries).and_then([&] {
    return settings::from_velocity_ini(std::move(entries), path, warnings);
  });
}

Result<Assignments> read_as_envvars(std::string_view text) {
  return settings::from_envvars(text, "/usr/envvars");
}

void check_schedule(const Schedule& schedule, WallTime now) {
  Calendar calendar{schedule, {Time{}, now}};
  const Duration wait = calendar.time_to_next({Time{}, now});
  REQUIRE(wait > Duration::zero());
  const auto after = [now](Duration passed) { return Moment{Time{passed}, now + passed}; };
  REQUIRE(!calendar.take_due(after(wait - Duration{1})));
  REQUIRE(calendar.take_due(after(wait)) && !calendar.take_due(after(wait)));
  if (schedule.times.empty()) return;

  const std::time_t run = std::chrono::system_clock::to_time_t(now + wait);
  std::tm local{};
  ::localtime_r(&run, &local);
  // A time that the clock skips is due at the jump, which some zones make at midnight.
  if (local.tm_hour == 0 && local.tm_min == 0) return;
  REQUIRE(schedule.weekdays.none() || schedule.weekdays[local.tm_wday]);
  REQUIRE(schedule.monthdays.none() || schedule.monthdays[local.tm_mday]);
}

void check_configured_fields(const std::vector<ConfiguredField>& fields) {
  for (const auto& [name, value] : fields) REQUIRE(is_token(name) && is_field_value(value));
}

void check_variables(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) {
    REQUIRE(!name.empty() && !is_one_of('=', name) && !is_one_of('\0', name + value));
  }
}

void check_absolute(std::initializer_list<std::string_view> paths) {
  for (const std::string_view path : paths) {
    REQUIRE(path.empty() || (path.starts_with('/') && !is_one_of('\0', path)));
  }
}

void check_site(const SiteSettings& site) {
  REQUIRE(site.fallback.empty() || site.fallback.starts_with('/'));
  REQUIRE(!holds_text(site.fallback, "/../") && is_field_value(site.hsts));
  check_configured_fields(site.headers);
  for (const auto& rule : site.rules) {
    check_configured_fields(rule->headers);
    REQUIRE(is_one_line(rule->target));
  }
  check_variables(site.variables);
}

void check_application(const ApplicationSettings& application, WallTime now) {
  REQUIRE(!application.root.empty() && !application.sites.empty());
  REQUIRE(application.workers <= kWorkersMax && application.request_timeout >= Duration::zero());
  check_absolute({application.root, application.log_dir, application.cache_dir, application.php_ini,
                  application.app_cache_dir});
  check_variables(application.env);
  for (const SiteSettings& site : application.sites) check_site(site);
  for (const Host& host : application.hosts) {
    REQUIRE(!host.names.empty() && host.site < application.sites.size());
    check_absolute({host.cert_file, host.key_file});
  }
  for (const TaskSettings& task : application.tasks) check_schedule(task.schedule, now);
}

// What the rest of the server takes for granted.
void check_loaded(const Settings& loaded, WallTime now) {
  const ServerSettings& server = loaded.server;
  REQUIRE(server.instances <= kInstancesMax && is_field_value(server.token));
  REQUIRE(server.read_timeout >= Duration::zero() && server.stop_timeout >= Duration::zero());
  check_absolute({server.pid_file, server.spool_dir, server.cert_file, server.key_file});

  REQUIRE(!loaded.applications.empty());
  std::set<std::string> names;
  std::set<std::string> host_names;
  for (const ApplicationSettings& application : loaded.applications) {
    check_application(application, now);
    // It becomes part of file names.
    REQUIRE(names.insert(application.name).second && !is_one_of('/', application.name));
    for (const Host& host : application.hosts) {
      for (const std::string& name : host.names) REQUIRE(host_names.insert(name).second);
    }
  }
}

// The values that were assigned, or nothing after an error.
std::optional<std::string> settle(const Result<Assignments>& assignments) {
  if (!assignments) return std::nullopt;
  settings::Scopes scopes;
  scopes.application.root = "/usr";
  std::string shown;
  for (const settings::Assignment& each : *assignments) {
    const std::string before = each.setting->show(scopes);
    if (const auto assigned = settings::assign(each, scopes); !assigned) {
      REQUIRE(!assigned.error().message.empty() && each.setting->show(scopes) == before);
      return std::nullopt;
    }
    shown += fmt::format("{}={}\n", each.setting->name(), each.setting->show(scopes));
  }
  const Result<Settings> loaded = settings::make_applications(std::move(scopes));
  if (!loaded) return std::nullopt;
  // Some second before 2106, which the input chooses.
  const auto seconds = static_cast<std::uint32_t>(std::hash<std::string>{}(shown));
  check_loaded(*loaded, WallTime{std::chrono::seconds{seconds}});
  return shown;
}

void check_file(std::string_view text, Reader read) {
  if (is_one_of('\0', text)) return;  // load() refuses such a file unread.
  const auto outcome = settle(read(text));
  if (!is_one_of('\n', text)) return;
  std::string windows_text;
  for (const char c : text) windows_text += c == '\n' ? "\r\n\r\n" : std::string_view{&c, 1};
  REQUIRE(settle(read(windows_text)) == outcome);
}

// "NAME=text" for a flag or a key. The text means the same in a flag and in a JSON string.
void check_flag(std::string_view text) {
  const std::string_view name = take_until(text, '=');
  const auto& all = settings::all_settings();
  const auto found = std::ranges::find_if(
      all, [name](const Setting* each) { return each->flag == name || each->key == name; });
  if (found == all.end()) return;
  const Setting* setting = *found;
  const auto outcome = settle(settings::from_flags({{setting, std::string{text}}}, "/usr"));
  if (!setting->variable().empty()) {
    settle(settings::from_environment({{setting->variable(), std::string{text}}}, "/usr"));
  }

  std::string quoted = "\"";
  escape_for_json(text, [&](std::string_view piece) { quoted += piece; });
  const auto unquoted = settings::parse_json(quoted += '"');
  REQUIRE(unquoted.has_value());
  if (holds_text(quoted, "\\ufffd")) return;  // It was not UTF-8.
  REQUIRE(unquoted->text == text);
  if (setting->key.empty()) return;
  REQUIRE(settle(read_as_json(fmt::format(R"({{"{}": {}}})", setting->name(), quoted))) == outcome);
}

// A line with a name, and then its file in hostsDir. It means the same in Q.webserver.hosts.
void check_host_file(std::string_view text) {
  const std::string_view name = take_input_line(text);
  Result<settings::Value> host = settings::parse_json(text);
  if (!host) return;
  host->name = name;
  const Setting* hosts = *std::ranges::find(settings::all_settings(), "W.hosts", &Setting::key);
  const settings::Value map{.shape = settings::Value::Shape::kMap, .items = {*host}};
  const bool is_taken = settle(Assignments{{hosts, map, {}, "/usr"}}).has_value();
  const Result<Settings> from_file = settings::read_host(*host, "/usr").and_then([](auto entry) {
    settings::Scopes scopes{.hosts = {std::move(entry)}};
    scopes.application.root = "/usr";
    return settings::make_applications(std::move(scopes));
  });
  REQUIRE(from_file.has_value() == is_taken);
}

}  // namespace

void fuzz_settings(std::string_view input) {
  switch (take_byte(input)) {
    case 'j': return check_file(input, read_as_json);
    case 'i': return check_file(input, read_as_ini);
    case 'e': return check_file(input, read_as_envvars);
    case 'h': return check_host_file(input);
    case 'f': return check_flag(input);
    default: return;
  }
}

}  // namespace velocity::fuzz
