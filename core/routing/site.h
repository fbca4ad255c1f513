// The settings that each host may have for itself, directly or through its preset.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/address_range.h"
#include "core/base/pattern.h"
#include "core/base/units.h"
#include "core/routing/push_settings.h"

namespace velocity {

struct ConfiguredField {
  std::string name;
  std::string value;
};

// On a header, a cookie or a parameter of the query.
struct ValueCondition {
  enum class Source { kHeader, kCookie, kQuery };
  Source source = Source::kHeader;
  std::string name;
  std::optional<Pattern> value;  // Without it, any will do.
  bool is_negated = false;
};

struct BasicAuth {
  std::string file;  // A full path, in the format of htpasswd.
  std::string realm;
  std::vector<std::string> users;  // Empty for all in the file.
};

struct RateLimit {
  Duration interval{};  // Between a client's requests, once it has used its burst.
  std::uint64_t burst = 1;
};

// A directory that is seen as if it lay in the root.
struct Alias {
  std::string prefix;  // Such as "/media".
  std::string directory;
};

// The service to which a rule's `proxy` sends requests.
struct Upstream {
  std::string name;    // "127.0.0.1:3000" as it was written, or "unix:" and the path.
  std::string socket;  // A full path, or empty for a host and a port.
  std::string host;    // A name or an address, without brackets.
  std::uint16_t port = 0;
  std::vector<ConfiguredField> headers;  // In place of the visitor's. An empty one sends none.
};

struct Rule {
  // All that are given must hold.
  std::optional<Pattern> path;
  std::optional<bool> missing;
  std::optional<bool> secure;
  std::vector<AddressRange> from;
  std::vector<AddressRange> not_from;
  std::vector<std::string> methods;
  std::vector<std::string> not_methods;
  std::vector<ValueCondition> values;

  // Any but kNone ends the list.
  enum class Ending { kNone, kStatus, kRedirect, kRewrite, kScript, kStatic, kStop, kProxy };
  Ending ending = Ending::kNone;
  int status = 0;
  std::string target;  // For a proxy, the path in its URL, if that has one.
  std::optional<Upstream> upstream;

  // These add up.
  std::vector<ConfiguredField> headers;
  std::optional<Duration> timeout;
  bool cache = true;
  bool log = true;
  std::optional<BasicAuth> auth;
  std::optional<RateLimit> limit;

  std::optional<Alias> alias;  // It holds wherever the rule stands.

  bool is_from_preset = false;
  std::string origin;  // Such as "rule 3 of the preset laravel".
  std::string text;    // As it was written, in JSON.
};

struct FrontController {
  Pattern path;
  std::string script;  // Below the root, with a leading slash.
};

// A thousand sites may have the rules of one preset.
using RuleList = std::vector<std::shared_ptr<const Rule>>;

struct SiteSettings {
  std::string preset;
  bool reads_htaccess = true;
  RuleList rules;
  std::vector<FrontController> front_controllers;  // Tried before /index.php.
  std::string fallback;                            // Below the root, with a leading slash.
  std::map<int, std::string> error_pages;          // Likewise, by status.
  std::vector<std::string> scripts;                // Likewise. Empty for all.
  std::vector<Pattern> static_paths;               // Empty for all.
  std::vector<Pattern> cgi_patterns;
  std::vector<ConfiguredField> headers;
  std::string hsts;  // The field's value.
  Duration static_max_age{};
  std::vector<std::string> cache_skip_cookies{"Q_sid", "PHPSESSID"};
  // Of a host without a root, which shares its application's processes. Only its requests see them.
  std::map<std::string, std::string> variables;
  PushSettings push;

  [[nodiscard]] bool has_proxy_rule() const {
    return std::ranges::any_of(rules, [](const auto& rule) { return rule->upstream.has_value(); });
  }
};

inline bool any_has_push(const std::vector<SiteSettings>& sites) {
  return std::ranges::any_of(sites, [](const SiteSettings& site) { return site.push.is_on(); });
}

}  // namespace velocity
