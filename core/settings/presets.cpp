#include "core/settings/presets.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cassert>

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
    {"img_auth.php", "mediawiki"},
    {"doku.php", "dokuwiki"},
    {"js/messages.php", "phpmyadmin"},
    {"program/js/list.js", "roundcube"},
    {"../artisan", "laravel"},
    {"../symfony.lock", "symfony"},
    {"../config/bundles.php", "symfony"},
    {"../src/Kernel.php", "symfony"},
});

constexpr const char* kPresetKey = "Q.webserver.preset";

bool exists_in(const std::string& root, std::string_view file) {
  return ::access(fmt::format("{}/{}", root, file).c_str(), F_OK) == 0;
}

struct Preset {
  Assignments assignments;
  Scopes values;
};

// The tests read each preset, so none can fail here.
Preset read_preset(const PresetFile& file) {
  std::vector<std::string> ignored;
  Preset preset{from_json(file.json, fmt::format("{}.json", file.name), ignored).value()};
  for (Assignment& each : preset.assignments) {
    each.origin.place = fmt::format("the preset {}", file.name);
    each.base.clear();
    [[maybe_unused]] const Result<> assigned = assign(each, preset.values);
    assert(assigned && ignored.empty());
  }
  for (unsigned number = 0; auto& shared : preset.values.site.rules) {
    Rule rule = *shared;
    rule.origin = fmt::format("rule {} of the preset {}", ++number, file.name);
    rule.is_from_preset = true;
    shared = std::make_shared<const Rule>(std::move(rule));
  }
  return preset;
}

// Read once, so that all sites and all reloads share its compiled expressions.
const Preset& preset_named(std::string_view name) {
  static std::map<std::string_view, Preset> presets;
  const PresetFile& file = *std::ranges::find(kPresetFiles, name, &PresetFile::name);
  const auto [found, is_new] = presets.try_emplace(file.name);
  if (is_new) found->second = read_preset(file);
  return found->second;
}

// The settings in which a preset adds to the user's value.
bool adds_up(const Setting& setting) {
  return setting.key == "W.rules" || setting.key == "W.env" ||
         setting.key == "Q.web.cache.skip.cookies" ||
         setting.key.starts_with("Q.web.cache.ignore.");
}

void add_names(const std::vector<std::string>& names, std::vector<std::string>& list) {
  for (const std::string& name : names) {
    if (std::ranges::count(list, name) == 0) list.push_back(name);
  }
}

void add_up(const Scopes& preset, Scopes& scopes) {
  SiteSettings& site = scopes.site;
  site.rules.insert(site.rules.end(), preset.site.rules.begin(), preset.site.rules.end());
  add_names(preset.site.cache_skip_cookies, site.cache_skip_cookies);
  add_names(preset.application.cache_ignore_cookies, scopes.application.cache_ignore_cookies);
  add_names(preset.application.cache_ignore_query, scopes.application.cache_ignore_query);
  scopes.application.env.insert(preset.application.env.begin(), preset.application.env.end());
}

// The preset for an application that names none, or "".
std::string_view missing_preset(const ApplicationSettings& application) {
  if (application.is_set(kPresetKey)) return {};
  const auto* const found = std::ranges::find_if(
      kTelltales, [&](const Telltale& each) { return exists_in(application.root, each.file); });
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
  if (equals_ignoring_case(name, "none")) return "";
  for (const PresetFile& file : kPresetFiles) {
    if (equals_ignoring_case(name, file.name)) return std::string{file.name};
  }
  return refuse(value, allowed());
}

void apply_preset(Scopes& scopes) {
  if (scopes.site.preset.empty()) return;
  const Preset& preset = preset_named(scopes.site.preset);
  ApplicationSettings& application = scopes.application;

  for (const Assignment& each : preset.assignments) {
    const Setting& setting = *each.setting;
    const auto [origin, is_unset] = application.origins.try_emplace(setting.name(), each.origin);
    if (adds_up(setting)) {
      if (!is_unset) origin->second.place += ", then " + each.origin.place;
    } else if (is_unset) {
      setting.copy(preset.values, scopes);
    }
    if (is_unset && setting.key == "W.followSymlinks") {
      application.follow_symlinks.is_from_preset = true;
      for (std::string& directory : application.follow_symlinks.directories)
        directory.insert(0, application.root);
    }
  }
  add_up(preset.values, scopes);
}

// The root of these two is a public directory, so nothing private is at stake.
std::string offer_preset(const ApplicationSettings& application) {
  const std::string_view name = missing_preset(application);
  if ((name != "laravel" && name != "symfony") ||
      (application.warmup != name && application.warmup != "auto")) {
    return "";
  }
  return fmt::format("none; --preset={} would keep any script but index.php from running", name);
}

std::vector<std::string> suggest_presets(const Settings& settings) {
  std::vector<std::string> lines;
  // "none" is an answer too.
  const ApplicationSettings& top = settings.top_level;
  if (top.is_set(kPresetKey) && top.sites.front().preset.empty()) return lines;

  for (const ApplicationSettings& application : settings.applications) {
    const std::string_view name = missing_preset(application);
    if (name.empty()) continue;
    if (application.name != top.name) {
      // One that repeats the server's root gets no preset from the server, but one hint will do.
      if (application.root == top.root && !top.is_set(kPresetKey)) continue;
      lines.push_back(
          fmt::format(R"({0} looks like {1}, but has no preset: give the host {2} "preset": "{1}")",
                      application.root, name, application.name));
    } else if (offer_preset(application).empty()) {
      lines.push_back(fmt::format(
          "{0} looks like {1}, but has no preset: --preset={1} protects its private files and "
          "uploads, and --preset=none silences this",
          application.root, name));
    }
  }
  return lines;
}

}  // namespace velocity::settings
