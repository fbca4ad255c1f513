// The one description of every setting. Flags, files, variables, --help and the reference page all
// walk it, and read the defaults from Scopes{}.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/settings/settings.h"
#include "core/settings/value.h"

namespace velocity::settings {

struct Setting;

// A value, still unchecked, for one row.
struct Assignment {
  const Setting* setting = nullptr;
  Value value;
  Origin origin;
  std::string base;  // The directory that a relative path counts from.
};

using Assignments = std::vector<Assignment>;

// A host as it is written.
struct HostEntry {
  Host host;
  Assignments assignments;
  std::string place;
};

// Who has a setting. A host may set any but the server's.
enum class Scope { kServer, kApplication, kSite };

// What the rows write to.
struct Scopes {
  ServerSettings server;
  ApplicationSettings application;  // It holds the site's origins too.
  SiteSettings site;
  std::vector<HostEntry> hosts;

  Origins& origins_in(Scope scope) {
    return scope == Scope::kServer ? static_cast<Origins&>(server) : application;
  }
};

// What a row says in words.
struct Description {
  std::string_view key;  // "W." stands for "Q.webserver.". Empty if no file can set it.
  std::string_view flag;
  std::string_view short_flag;
  std::string_view help;
  std::string_view default_phrase;  // For a default that Scopes{} cannot hold.
  // Exponential's variables, from the environment and then from `envvars`. The first one wins.
  std::vector<std::string> other_variables;
  std::string_view own_variable;  // For a setting without a flag.
  bool flags_add_up = false;      // Repeats of the flag make one list.
};

struct Setting : Description {
  std::string_view placeholder;  // Empty if the flag needs no value.
  std::string allowed;
  Scope scope = Scope::kServer;
  // Replaces the field, or adds to it if it is a map. A relative path counts from `base`.
  std::function<Result<>(const Value&, const std::string& base, Scopes&)> assign;
  std::function<void(const Scopes& from, Scopes& to)> copy;
  std::function<std::string(const Scopes&)> show;

  // As a host writes it: "cache.enabled" for Q.web.cache.enabled.
  [[nodiscard]] std::string_view host_key() const;
  [[nodiscard]] std::string name() const;      // The key in full, else the flag.
  [[nodiscard]] std::string variable() const;  // VELOCITY_PHP_INI for --php-ini; "" for none.
  [[nodiscard]] std::string default_text() const;
};

struct Section {
  std::string_view title;
  std::vector<Setting> settings;
};

const std::vector<Section>& sections();
const std::vector<const Setting*>& all_settings();

// Checks the value, stores it and notes its origin. An error names the place.
Result<> assign(const Assignment& assignment, Scopes& scopes);

// Spells out a leading "W".
std::string full_key(std::string_view key);

}  // namespace velocity::settings
