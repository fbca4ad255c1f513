#include "core/settings/inheritance.h"

#include <algorithm>
#include <map>

#include "core/settings/hosts.h"
#include "core/settings/presets.h"
#include "core/settings/push_rows.h"

namespace velocity::settings {
namespace {

constexpr const char* kDefaultApplication = "default";

// These name the files of one application, or work that is to run once.
constexpr auto kUninheritedKeys = std::to_array<std::string_view>(
    {"W.preset", "W.frontControllers", "W.fallback", "W.errorPages", "W.scripts",
     "Q.web.static.paths", "W.writable", "Q.web.appCache.dir", "Q.jobs", "Q.scheduler"});

// With the hub's keys, what is signed for one application would hold at another.
bool is_inherited(std::string_view key) {
  return std::ranges::count(kUninheritedKeys, key) == 0 && !key.starts_with("W.push.mercure.") &&
         !key.starts_with("W.push.pusher.");
}

bool sets(const HostEntry& entry, std::string_view key) {
  return std::ranges::any_of(entry.assignments,
                             [key](const Assignment& each) { return each.setting->key == key; });
}

Result<> check_names(const std::vector<HostEntry>& hosts) {
  if (hosts.size() > kHostsMax)
    return fail("there are {} hosts, and at most {} are allowed", hosts.size(), kHostsMax);
  std::map<std::string_view, std::string_view> places;
  for (const HostEntry& entry : hosts) {
    for (const std::string& name : entry.host.names) {
      const auto [first, is_new] = places.emplace(name, entry.place);
      if (is_new) continue;
      return fail("the host {} is named twice; keep one: in {}, or in {}", name, first->second,
                  entry.place);
    }
  }
  return {};
}

Scopes inherited_by_applications(const Scopes& top) {
  const Scopes defaults;
  Scopes inherited{.application = top.application, .site = top.site};
  for (const Setting* setting : all_settings()) {
    if (is_inherited(setting->key)) continue;
    setting->copy(defaults, inherited);
    inherited.application.origins.erase(setting->name());
  }
  return inherited;
}

// Its rules follow the inherited ones, where any other setting replaces what it inherits.
Result<> assign_host(const HostEntry& entry, Scopes& scopes) {
  RuleList rules = std::exchange(scopes.site.rules, {});
  for (const Assignment& each : entry.assignments) {
    if (auto assigned = assign(each, scopes); !assigned) return assigned;
  }
  for (const auto& own : scopes.site.rules) {
    Rule rule = *own;
    rule.origin += fmt::format(" of the host {}", entry.host.names.front());
    rules.push_back(std::make_shared<const Rule>(std::move(rule)));
  }
  scopes.site.rules = std::move(rules);
  return {};
}

ApplicationSettings complete_application(Scopes scopes, std::string name) {
  apply_preset(scopes);
  scopes.application.name = std::move(name);
  scopes.application.sites.push_back(std::move(scopes.site));
  return std::move(scopes.application);
}

Result<ApplicationSettings> make_application(const HostEntry& entry, Scopes scopes) {
  // The top level's path must not take the log out of the host's own directory.
  if (sets(entry, "W.log.dir")) scopes.application.access_log.reset();
  if (auto assigned = assign_host(entry, scopes); !assigned) return fail(assigned.error());

  ApplicationSettings application =
      complete_application(std::move(scopes), entry.host.names.front());
  application.hosts = {entry.host};
  application.inherits_warmup = !sets(entry, "W.warmup");
  application.inherits_health_path = !sets(entry, "W.health.path");
  application.inherits_cache_memory = !sets(entry, "Q.web.cache.memory");
  application.inherits_cache_dir = !sets(entry, "Q.web.cache.dir");
  return application;
}

// A host without a root is one more site of the top level's application.
Result<> add_site(const HostEntry& entry, const Scopes& top, ApplicationSettings& application) {
  Host& host = application.hosts.emplace_back(entry.host);
  if (application.root.empty()) {
    return fail(
        "the host {} has no root, and the server has none to lend it; name one, or --root=DIR",
        host.names.front());
  }
  for (const Assignment& each : entry.assignments) {
    if (each.setting->scope == Scope::kSite || each.setting->key == "W.env") continue;
    return fail("{}: only a host with a root of its own can set this", each.origin.place);
  }
  if (entry.assignments.empty()) return {};

  Scopes scopes{.application = top.application, .site = top.site};
  if (auto assigned = assign_host(entry, scopes); !assigned) return assigned;
  apply_preset(scopes);
  set_spaces_apart(entry, scopes.site.push);
  std::ranges::set_difference(scopes.application.env, application.env,
                              std::inserter(scopes.site.variables, scopes.site.variables.end()));
  if (const SymlinkPolicy& links = scopes.application.follow_symlinks; links.is_from_preset) {
    std::vector<std::string>& all = application.follow_symlinks.directories;
    std::ranges::copy_if(links.directories, std::back_inserter(all),
                         [&](const std::string& one) { return std::ranges::count(all, one) == 0; });
    application.follow_symlinks.is_from_preset = true;
  }

  host.site = static_cast<std::uint16_t>(application.sites.size());
  application.sites.push_back(std::move(scopes.site));
  return {};
}

template <class Entry>
Result<> adopt_entries(const std::vector<Entry>& entries, std::vector<Entry>& own,
                       std::string_view key) {
  for (const Entry& entry : entries) {
    const auto is_namesake = [&](const Entry& other) {
      return other.script.name == entry.script.name;
    };
    if (std::ranges::any_of(own, is_namesake)) {
      return fail("{}: {} belongs to the first host, which has one of that name", key,
                  entry.script.name);
    }
    own.push_back(entry);
  }
  return {};
}

// Without a root at the top level, what runs or is handed over only once is the first host's.
Result<> adopt_top_level(const ApplicationSettings& top, ApplicationSettings& first) {
  first.inherits_warmup = first.inherits_health_path = first.inherits_cache_dir = false;
  first.writable.insert(first.writable.end(), top.writable.begin(), top.writable.end());
  if (!top.app_cache_dir.empty()) first.writable.push_back(top.app_cache_dir);
  return adopt_entries(top.jobs, first.jobs, "Q.jobs").and_then([&] {
    return adopt_entries(top.tasks, first.tasks, "Q.scheduler");
  });
}

std::string name_top_level(const std::vector<HostEntry>& hosts) {
  std::string name = kDefaultApplication;
  const auto has_name = [&](const HostEntry& entry) { return entry.host.names.front() == name; };
  while (std::ranges::any_of(hosts, has_name)) name += '_';
  return name;
}

}  // namespace

bool has_root(const HostEntry& entry) { return sets(entry, "W.root"); }

Result<Settings> make_applications(Scopes top) {
  const std::vector<HostEntry> hosts = std::exchange(top.hosts, {});
  if (auto checked = check_names(hosts); !checked) return fail(checked.error());

  Settings settings{top.server, complete_application(top, name_top_level(hosts))};
  for (const HostEntry& entry : hosts) {
    if (has_root(entry)) continue;
    if (auto added = add_site(entry, top, settings.top_level); !added) return fail(added.error());
  }
  const bool serves_top_level = !settings.top_level.root.empty();
  if (serves_top_level) settings.applications.push_back(settings.top_level);

  const Scopes inherited = inherited_by_applications(top);
  for (const HostEntry& entry : hosts) {
    if (!has_root(entry)) continue;
    auto application = make_application(entry, inherited);
    if (!application) return fail(application.error());
    settings.applications.push_back(std::move(*application));
  }

  if (serves_top_level) return settings;
  if (settings.applications.empty()) return fail("no document root; name one with --root=DIR");
  if (top.site.push.is_on()) {
    return fail(
        "Q.webserver.push is for the top level's application, and there is none without a root; "
        "move it into each host that needs a hub");
  }
  return adopt_top_level(settings.top_level, settings.applications.front()).map([&] {
    return std::move(settings);
  });
}

}  // namespace velocity::settings
