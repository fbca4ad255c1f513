#include "core/settings/velocity_ini.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>

#include "core/base/text.h"
#include "core/settings/kinds.h"
#include "core/settings/nearest.h"

namespace velocity::settings {
namespace {

constexpr std::string_view kServer = "ServerSettings";
constexpr std::string_view kCache = "CacheSettings";
constexpr std::string_view kHttps = "HTTPSSettings";
constexpr std::string_view kLog = "LogSettings";
// Exponential's other engines, whose ports and pid files are meant to differ.
constexpr std::string_view kFrankenPhp = "FrankenPHPSettings";
constexpr std::string_view kPhpServer = "PHPServerSettings";

struct Equivalent {
  std::string_view section;
  std::string_view key;
  std::string_view setting;
};

// Those whose value carries over as it is. Of two for one setting, the later wins.
constexpr auto kEquivalents = std::to_array<Equivalent>({
    {kServer, "DocumentRoot", "W.root"},
    {kServer, "FollowSymlinks", "W.followSymlinks"},
    {kServer, "Host", "W.host"},
    {kServer, "Port", "W.port"},
    {kServer, "AllowRootWorkers", "W.allowRootWorkers"},
    {kServer, "Workers", "W.workers"},
    {kServer, "SpareWorkers", "W.spareWorkers"},
    {kServer, "IdleWorkerTimeout", "W.idleWorkerTimeout"},
    {kServer, "Instances", "W.instances"},
    {kServer, "StatTtl", "Q.compat.statTtl"},
    {kServer, "Zygote", "W.zygote"},
    {kServer, "ForkPerRequest", "W.forkPerRequest"},
    {kServer, "StaticMaxAge", "Q.web.static.maxAge"},
    {kServer, "HTTP2", "Q.web.http2.enabled"},
    {kServer, "ConnectionIdleSeconds", "W.keepAlive.timeout"},
    {kServer, "KeepAliveMaxRequests", "W.keepAlive.max"},
    {kServer, "PidFile", "W.pidFile"},
    {kServer, "CacheSkipCookies", "Q.web.cache.skip.cookies"},
    {kServer, "CacheStaleWhileRevalidate", "Q.web.cache.staleWhileRevalidate"},
    {kCache, "Enabled", "Q.web.cache.enabled"},
    {kCache, "DefaultTtl", "Q.web.cache.defaultTtl"},
    {kCache, "Dir", "Q.web.cache.dir"},
    {kCache, "SkipCookies", "Q.web.cache.skip.cookies"},
    {kCache, "StaleWhileRevalidate", "Q.web.cache.staleWhileRevalidate"},
    {"DashboardSettings", "Token", "Q.dashboard.token"},
    {"PHPSettings", "IniOptions", "W.php.values"},
    {"ApplicationSettings", "KeepGlobals", "W.keepGlobals"},
    {"ControlSettings", "StopTimeout", "W.stopTimeout"},
});

bool belongs_to_other_engine(const IniEntry& entry) {
  return equals_ignoring_case(entry.section, kFrankenPhp) ||
         equals_ignoring_case(entry.section, kPhpServer);
}

// Any other key counts in another section too.
bool needs_its_section(std::string_view key) { return key == "Enabled" || key == "Dir"; }

std::string installation_of(const std::string& path) {
  const std::filesystem::path directory = directory_of(path);
  const bool is_in_place = equals_ignoring_case(directory.filename().native(), "settings");
  return is_in_place ? directory.parent_path() : directory;
}

// Takes entries out of the list as it translates them, so that the rest have no equivalent.
class IniTranslator {
 public:
  IniTranslator(std::vector<IniEntry> entries, const std::string& path)
      : entries_{std::move(entries)}, path_{path}, installation_{installation_of(path)} {
    for (const IniEntry& entry : entries_) {
      if (entry.first_path == path) declared_.push_back(entry.key);
    }
    std::erase_if(entries_, [](const IniEntry& entry) { return entry.is_empty(); });
  }

  Result<Assignments> translate() {
    set("W.preset", text_value("exponential"), "implied by " + path_);
    set("W.root", text_value(installation_), "the installation of " + path_);
    for (const auto& [section, key, setting] : kEquivalents) copy(section, key, setting);
    translate_accounts();
    translate_warmup();
    translate_headers();
    translate_compression();
    translate_https();
    translate_hsts();
    translate_log();
    if (failure_) return fail(*failure_);
    return std::move(assignments_);
  }

  // After translate().
  [[nodiscard]] Result<> check_rest() const {
    for (const IniEntry& entry : entries_) {
      if (belongs_to_other_engine(entry) || !is_mistyped(entry)) continue;
      return fail("{} is unknown, and the nearest key is {}; correct or remove it", entry.place(),
                  nearest_key(entry));
    }
    return {};
  }

  // As "[Section] Key, Key".
  [[nodiscard]] std::string rest() const {
    std::string text;
    std::string_view section;
    for (const IniEntry& entry : entries_) {
      const bool opens =
          !equals_ignoring_case(std::exchange(section, entry.section), entry.section);
      if (opens) text += fmt::format("{}[{}]", text.empty() ? "" : "; ", section);
      if (!belongs_to_other_engine(entry)) text += (opens ? " " : ", ") + entry.key;
    }
    return text;
  }

 private:
  [[nodiscard]] bool is_mistyped(const IniEntry& entry) const {
    const auto is_exact = [&entry](const Equivalent& known) {
      return equals_ignoring_case(entry.key, known.key) &&
             equals_ignoring_case(entry.section, known.section);
    };
    const auto is_close = [&entry](const Equivalent& known) {
      return is_misspelling(entry.key, known.key) &&
             (!needs_its_section(known.key) || is_misspelling(entry.section, known.section));
    };
    if (std::ranges::any_of(known_, is_exact)) return false;
    return std::ranges::any_of(known_, is_close) ||
           std::ranges::none_of(declared_, std::bind_front(equals_ignoring_case, entry.key));
  }

  // As "[Section] Key".
  [[nodiscard]] std::string nearest_key(const IniEntry& entry) const {
    std::vector<std::string> names;
    for (const Equivalent& known : known_) names.emplace_back(known.key);
    const std::string key = nearest_name(entry.key, names);
    names.clear();
    for (const Equivalent& known : known_) {
      if (known.key == key) names.emplace_back(known.section);
    }
    return fmt::format("[{}] {}", nearest_name(entry.section, names), key);
  }

  std::vector<IniEntry>::iterator find(std::string_view section, std::string_view key) {
    known_.push_back({section, key});
    const auto exact = std::ranges::find_if(entries_, [&](const IniEntry& entry) {
      return equals_ignoring_case(entry.key, key) && equals_ignoring_case(entry.section, section);
    });
    if (exact != entries_.end() || needs_its_section(key)) return exact;
    return std::ranges::find_if(entries_, [&](const IniEntry& entry) {
      return equals_ignoring_case(entry.key, key) && !belongs_to_other_engine(entry);
    });
  }

  std::optional<IniEntry> take(std::string_view section, std::string_view key) {
    const auto found = find(section, key);
    if (found == entries_.end()) return std::nullopt;
    IniEntry entry = std::move(*found);
    entries_.erase(found);
    return entry;
  }

  // Yields the entry only when it is switched on.
  std::optional<IniEntry> take_switch(std::string_view section, std::string_view key) {
    std::optional<IniEntry> entry = take(section, key);
    if (!entry) return entry;
    const Result<bool> on = Switch::read(entry->value, installation_);
    if (!on) reject(*entry, "enabled or disabled");
    return on.value_or(false) ? entry : std::nullopt;
  }

  void reject(const IniEntry& entry, std::string_view allowed) {
    if (failure_) return;
    failure_ = fail("{}: {} is not {}", entry.place(), describe(entry.value), allowed).value();
  }

  void set(std::string_view key, Value value, std::string place) {
    const Setting* setting = *std::ranges::find(all_settings(), key, &Setting::key);
    assignments_.push_back(
        {setting, std::move(value), {Origin::Source::kFile, std::move(place)}, installation_});
  }

  void copy(std::string_view section, std::string_view key, std::string_view setting) {
    if (const auto entry = take(section, key)) set(setting, entry->value, entry->place());
  }

  // A number is written "#33", as for Apache.
  void translate_accounts() {
    for (const auto& [key, setting] : {std::pair{"User", "W.user"}, {"Group", "W.group"}}) {
      auto entry = take(kServer, key);
      if (!entry) continue;
      if (entry->value.text.starts_with('#')) entry->value.text.erase(0, 1);
      set(setting, entry->value, entry->place());
    }
  }

  void translate_warmup() {
    if (const auto on = take_switch(kServer, "PreloadWarmup")) {
      set("W.warmup", text_value("bin/php/velocity-warmup.php"), on->place());
    }
  }

  void translate_headers() {
    // Here they always go on scripts' answers too, so only "disabled" has no equivalent.
    const auto on_scripts = find(kServer, "ResponseHeadersOnScripts");
    if (on_scripts != entries_.end() && Switch::read(on_scripts->value, "").value_or(false)) {
      entries_.erase(on_scripts);
    }
    const auto entry = take(kServer, "ResponseHeaders");
    if (!entry) return;
    Value fields{Value::Shape::kMap};
    for (const Value& item : items_of(entry->value, '\0')) {
      std::string_view line = item.text;
      if (line.find(':') == std::string_view::npos) return reject(*entry, "a list of Name: value");
      const std::string name{trim(take_until(line, ':'))};
      fields.items.push_back({Value::Shape::kText, std::string{trim(line)}, {}, name});
    }
    set("W.headers", std::move(fields), entry->place());
  }

  void translate_compression() {
    if (const auto on = take_switch(kServer, "PrecompressStatic")) {
      set("W.precompress.dir", text_value("var/tmp/precompress"), on->place());
    }
    // It lists codecs, or is a switch.
    if (const auto entry = take(kFrankenPhp, "Compression")) {
      const bool on = Switch::read(entry->value, installation_).value_or(true);
      set("W.compress", text_value(Switch::show(on)), entry->place());
    }
  }

  void translate_https() {
    const auto on = take_switch(kHttps, "Enabled");
    if (on) set("Q.web.https.port", text_value("8080"), on->place());
    for (const auto& [section, key, setting] :
         {Equivalent{kServer, "HTTPSPort", "Q.web.https.port"},
          {kHttps, "Certificate", "Q.web.https.cert"},
          {kHttps, "Key", "Q.web.https.key"}}) {
      const auto entry = take(section, key);
      if (entry && on) set(setting, entry->value, entry->place());
    }
  }

  void translate_hsts() {
    const auto age = take(kHttps, "HSTSMaxAge");
    const bool subdomains = take_switch(kHttps, "HSTSIncludeSubDomains").has_value();
    const bool preload = take_switch(kHttps, "HSTSPreload").has_value();
    if (!age) return;
    const Result<std::uint64_t> seconds = Number{}.read(age->value, installation_);
    if (!seconds) return reject(*age, "a whole number of seconds");
    if (*seconds == 0) return;
    set("W.hsts",
        text_value(fmt::format("max-age={}{}{}", *seconds, subdomains ? "; includeSubDomains" : "",
                               preload ? "; preload" : "")),
        age->place());
  }

  void translate_log() {
    const auto on = take_switch(kLog, "Enabled");
    const auto directory = take(kLog, "Dir");
    const auto name = take(kLog, "AccessName");
    const auto format = find(kLog, "Format");
    const bool is_own_format =
        format != entries_.end() && (equals_ignoring_case(format->value.text, "qbix") ||
                                     format->value.text.find('%') != std::string::npos);
    if (!is_own_format) copy(kLog, "Format", "W.log.format");
    if (!on) return;
    const Value where = directory ? directory->value : text_value("var/vc/qbix/log");
    set("W.log.dir", where, directory.value_or(*on).place());
    if (name) set("W.log.access", text_value(where.text + '/' + name->value.text), name->place());
  }

  std::vector<IniEntry> entries_;
  std::vector<Equivalent> known_;  // Each key that the translation has looked for.
  // The main file lists every key that Exponential has, but for these older names.
  std::vector<std::string> declared_{"CacheNotFoundSeconds", "MinifyCachedHtml"};
  std::string path_;
  std::string installation_;
  Assignments assignments_;
  std::optional<Error> failure_;  // The first.
};

}  // namespace

bool is_velocity_ini(std::string_view text, std::string_view path) {
  return equals_ignoring_case(std::filesystem::path{path}.extension().native(), ".ini") ||
         starts_with_ignoring_case(trim(text, " \t\r\n"), "<?php");
}

// Only IniEntry::place() begins with a section.
bool comes_from_velocity_ini(const Origin& origin) { return origin.place.starts_with('['); }

std::vector<std::string> override_paths(const std::string& path) {
  const std::string stem = directory_of(path) + "/override" + path.substr(path.rfind('/'));
  return {stem + ".php", stem, stem + ".append.php", stem + ".append"};
}

Result<Assignments> from_velocity_ini(std::vector<IniEntry> entries, const std::string& path,
                                      std::vector<std::string>& warnings, UnknownKeys unknown) {
  // Its directory would become the document root.
  if (directory_of(path).ends_with("/settings/override")) {
    return fail("{} only overrides; name settings/velocity.ini, which merges it", path);
  }
  IniTranslator translator{std::move(entries), path};
  Result<Assignments> assignments = translator.translate();
  if (assignments && unknown == UnknownKeys::kRefuse) {
    if (auto checked = translator.check_rest(); !checked) return fail(checked.error());
  }
  if (const std::string rest = translator.rest(); assignments && !rest.empty()) {
    warnings.push_back(
        fmt::format("in {}, these have no equivalent and are ignored: {}", path, rest));
  }
  return assignments;
}

}  // namespace velocity::settings
