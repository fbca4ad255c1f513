#include "core/settings/presets.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/settings/kinds.h"

namespace velocity::settings {
namespace {

struct PresetFile {
  std::string_view name;
  std::string_view json;
};

#include "preset_files.inc"

// A file, counted from the root, that gives an application away. Drupal is built on Symfony, so
// that comes last.
struct Telltale {
  std::string_view file;
  std::string_view preset;
};
constexpr auto kTelltales = std::to_array<Telltale>({
    {"wp-includes/version.php", "wordpress"},
    {"wp-config.php", "wordpress"},
    {"wp-load.php", "wordpress"},
    {"core/lib/Drupal.php", "drupal"},
    {"occ", "nextcloud"},
    {"settings/site.ini", "exponential"},
    {"../artisan", "laravel"},
    {"../symfony.lock", "symfony"},
    {"../config/bundles.php", "symfony"},
    {"../src/Kernel.php", "symfony"},
});

constexpr const char* kPresetKey = "Q.webserver.preset";

bool exists_in(const std::string& root, std::string_view file) {
  return ::access(fmt::format("{}/{}", root, file).c_str(), F_OK) == 0;
}

// Its paths count from the site's root.
Result<Assignments> read_preset(const SiteSettings& site) {
  const auto* const file = std::ranges::find(kPresetFiles, site.preset, &PresetFile::name);
  std::vector<std::string> unknown;
  Result<Assignments> assignments = from_json(file->json, site.preset + ".json", unknown);
  if (!assignments) return assignments;
  if (!unknown.empty()) return fail("{}", unknown.front());
  for (Assignment& each : *assignments) {
    each.origin.place = "the preset " + site.preset;
    each.base = site.root;
    // Not every installation has the directories that its application may link to.
    if (each.setting->key == "W.followSymlinks") {
      std::erase_if(each.value.items,
                    [&](const Value& item) { return !exists_in(site.root, item.text); });
    }
  }
  return assignments;
}

Result<> assign_from_preset(const Assignment& each, Settings& settings) {
  const Result<> assigned = each.setting->assign(each.value, each.base, settings);
  if (!assigned) return fail("{}: {}", each.origin.place, assigned.error().message);
  return {};
}

// The settings in which a preset adds to the user's value.
bool adds_up(const Setting& setting) {
  return setting.key == "W.rules" || setting.key == "W.env" ||
         setting.key == "Q.web.cache.skip.cookies";
}

void add_up(SiteSettings& site, SiteSettings preset, Duration request_timeout) {
  unsigned number = 0;
  for (Rule& rule : preset.rules) {
    rule.origin = fmt::format("rule {} of the preset {}", ++number, site.preset);
    rule.is_from_preset = true;
    // A preset gives time, and never takes away what the user gave to all requests.
    if (request_timeout == Duration{} || rule.timeout < request_timeout) rule.timeout.reset();
    site.rules.push_back(std::move(rule));
  }
  for (std::string& cookie : preset.cache_skip_cookies) {
    if (std::ranges::count(site.cache_skip_cookies, cookie) > 0) continue;
    site.cache_skip_cookies.push_back(std::move(cookie));
  }
  site.env.merge(preset.env);
}

Result<> apply_to_server(Settings& settings) {
  const Result<Assignments> assignments = read_preset(settings);
  if (!assignments) return fail(assignments.error());
  Settings additions;
  for (const Assignment& each : *assignments) {
    const auto [origin, is_unset] = settings.origins.try_emplace(each.setting->name(), each.origin);
    if (adds_up(*each.setting)) {
      if (auto assigned = assign_from_preset(each, additions); !assigned) return assigned;
      if (!is_unset) origin->second.place += ", then " + each.origin.place;
    } else if (is_unset) {
      if (auto assigned = assign_from_preset(each, settings); !assigned) return assigned;
    }
  }
  add_up(settings, additions, settings.request_timeout);
  return {};
}

// Where links may lead is a setting of the whole server, so a host's preset adds to `links`.
Result<> apply_to_host(SiteSettings& site, Duration request_timeout,
                       std::vector<std::string>& links) {
  const Result<Assignments> assignments = read_preset(site);
  if (!assignments) return fail(assignments.error());
  Settings preset;
  for (const Assignment& each : *assignments) {
    if (auto assigned = assign_from_preset(each, preset); !assigned) return assigned;
  }
  if (site.front_controllers.empty()) site.front_controllers = preset.front_controllers;
  if (site.scripts.empty()) site.scripts = preset.scripts;
  if (site.static_paths.empty()) site.static_paths = preset.static_paths;
  std::ranges::copy(preset.follow_symlinks.directories, std::back_inserter(links));
  add_up(site, preset, request_timeout);
  return {};
}

// The preset for the application in a site that has none, or "".
std::string_view missing_preset(const SiteSettings& site) {
  if (!site.preset.empty() || site.root.empty()) return {};
  const auto* const found = std::ranges::find_if(
      kTelltales, [&](const Telltale& each) { return exists_in(site.root, each.file); });
  return found == kTelltales.end() ? "" : found->preset;
}

}  // namespace

std::string PresetName::allowed() {
  std::vector<std::string_view> names;
  std::ranges::transform(kPresetFiles, std::back_inserter(names), &PresetFile::name);
  return fmt::format("{} or none", fmt::join(names, ", "));
}

Result<std::string> PresetName::read(const Value& value, const std::string& /*base*/) {
  const std::string_view name = trim(value.text, " \t\r\n");
  if (equals_ignoring_case(name, kNoPreset)) return "";
  for (const PresetFile& file : kPresetFiles) {
    if (equals_ignoring_case(name, file.name)) return std::string{file.name};
  }
  return refuse(value, allowed());
}

Result<> apply_presets(Settings& settings) {
  const bool user_rules_links = settings.origins.contains("Q.webserver.followSymlinks");
  if (!settings.preset.empty()) {
    if (auto applied = apply_to_server(settings); !applied) return applied;
  }
  std::vector<std::string> links = settings.follow_symlinks.directories;
  for (VirtualHost& host : settings.hosts) {
    if (!host.site || host.site->preset.empty() || host.site->preset == kNoPreset) continue;
    if (auto applied = apply_to_host(*host.site, settings.request_timeout, links); !applied) {
      return applied;
    }
  }
  if (!user_rules_links) settings.follow_symlinks.directories = std::move(links);
  return {};
}

// The root of these two is a public directory, so nothing private is at stake.
std::string offer_preset(const Settings& settings) {
  const std::string_view name = missing_preset(settings);
  if (settings.origins.contains(kPresetKey) || (name != "laravel" && name != "symfony") ||
      (settings.warmup != name && settings.warmup != "auto")) {
    return "";
  }
  return fmt::format("none; --preset={} would keep any script but index.php from running", name);
}

std::vector<std::string> suggest_presets(const Settings& settings) {
  std::vector<std::string> lines;
  // "none" is an answer too.
  if (settings.origins.contains(kPresetKey) && settings.preset.empty()) return lines;
  if (const std::string_view name = missing_preset(settings);
      !name.empty() && offer_preset(settings).empty()) {
    lines.push_back(fmt::format(
        "{0} looks like {1}, but has no preset: --preset={1} protects its private files and "
        "uploads, and --preset=none silences this",
        settings.root, name));
  }
  for (const VirtualHost& host : settings.hosts) {
    // A host that repeats the server's root does not get the server's preset.
    if (!host.site || (host.site->root == settings.root && settings.preset.empty())) continue;
    if (const std::string_view name = missing_preset(*host.site); !name.empty()) {
      lines.push_back(
          fmt::format(R"({0} looks like {1}, but has no preset: give the host {2} "preset": "{1}")",
                      host.site->root, name, host.names.front()));
    }
  }
  return lines;
}

}  // namespace velocity::settings
