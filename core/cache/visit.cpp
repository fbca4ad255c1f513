#include "core/cache/visit.h"

#include <array>

#include "core/http/cookies.h"
#include "core/http/syntax.h"

namespace velocity::cache {
namespace {

constexpr auto kBypassingFields = std::to_array<std::string_view>(
    {// Credentials.
     "Authorization", "Proxy-Authorization", "X-Authorization", "X-Api-Key", "X-Auth-Token",
     "X-Access-Token", "X-WP-Nonce",
     // Frameworks take these for the method.
     "X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override",
     // Only the origin may evaluate these (RFC 9111, section 4.3.2).
     "If-Match", "If-Unmodified-Since"});

// Applications build links from these or route by them, and do not say so in Vary. Load balancers
// send some with every request, so they divide the cache and do not bypass it.
bool changes_page_unannounced(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"X-Rewrite-URL", "X-Host", "X-HTTP-Host-Override", "X-Scheme", "X-Url-Scheme",
       "Front-End-Https", "CF-Visitor", "CloudFront-Forwarded-Proto", "X-Requested-With", "Origin",
       "Remote-User"});
  if (starts_with_ignoring_case(name, "X-Forwarded-") ||
      starts_with_ignoring_case(name, "X-Original-")) {
    return !equals_ignoring_case(name.substr(name.size() - 4), "-For");
  }
  return contains_ignoring_case(kNames, name);
}

// In $_COOKIE, "Q.sid", "Q sid" and "Q[sid" are all "Q_sid".
constexpr char as_php_names_it(char c) { return is_one_of(c, " .[") ? '_' : c; }

bool starts_with_any(std::string_view cookie, Names prefixes) {
  return std::ranges::any_of(prefixes, [cookie](std::string_view prefix) {
    return std::ranges::equal(cookie.substr(0, prefix.size()), prefix, {}, as_php_names_it,
                              as_php_names_it);
  });
}

// No part of a request holds a line break, so no two lists of parts give one key.
void append_part(std::string& key, std::string_view part) { key.append(part).push_back('\n'); }

// Without the addresses, which differ for each client.
void append_forwarded(std::string& key, std::string_view value) {
  while (!value.empty()) {
    for (std::string_view element = take_until(value, ','); !element.empty();) {
      const std::string_view pair = trim(take_until(element, ';'));
      if (!starts_with_ignoring_case(pair, "for=") && !starts_with_ignoring_case(pair, "by=")) {
        append_part(key.append("forwarded:"), pair);
      }
    }
  }
}

}  // namespace

bool is_safe(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE";
}

Cacheability cacheability_of(const RequestHead& request, Names skipped_cookies,
                             Names ignored_cookies) {
  if (!is_safe(request.method)) return Cacheability::kUnsafe;
  if (request.method != "GET" && request.method != "HEAD") return Cacheability::kBypass;
  if (request.chunked || request.content_length.value_or(0) > 0) return Cacheability::kBypass;
  // Its script takes the address that the client reached for the host.
  if (request.host.empty()) return Cacheability::kBypass;

  for (const Field& field : request.fields) {
    if (contains_ignoring_case(kBypassingFields, field.name)) return Cacheability::kBypass;
  }

  Cacheability cacheability = Cacheability::kAnonymous;
  for_each_cookie(request.fields, [&](std::string_view cookie) {
    cookie = trim(cookie, " \t\v\f");
    if (cookie.empty() || cacheability == Cacheability::kBypass) return;
    const std::string_view name = take_until(cookie, '=');
    if (starts_with_any(name, skipped_cookies)) {
      cacheability = Cacheability::kBypass;
    } else if (!starts_with_any(name, ignored_cookies)) {
      cacheability = Cacheability::kWithCookies;
    }
  });
  return cacheability;
}

void write_url_key(bool secure, std::string_view host, std::string_view target, std::string& key) {
  key.assign(secure ? "https\n" : "http\n");
  append_part(key, host);
  key.append(target);
}

void write_variant_key(const Visit& visit, Names vary, std::string& key) {
  // A decoded path may hold any byte but this one.
  key.assign(visit.route).push_back('\0');
  for (const auto& [name, value] : visit.request.fields) {
    // With an absolute target, the Host field may name another host.
    const bool is_other_host = equals_ignoring_case(name, "Host") && value != visit.request.host;
    if (is_other_host || changes_page_unannounced(name)) {
      std::ranges::transform(name, std::back_inserter(key), to_lower);
      append_part(key.append(":"), value);
    } else if (equals_ignoring_case(name, "Forwarded")) {
      append_forwarded(key, value);
    }
  }
  for (const std::string& name : vary) {
    key.push_back('\n');
    for (const Field& field : visit.request.fields) {
      if (equals_ignoring_case(field.name, name)) append_part(key.append("="), field.value);
    }
  }
}

std::optional<std::string_view> own_target(std::string_view location, bool secure,
                                           std::string_view host) {
  location = location.substr(0, location.find('#'));
  const std::string_view scheme = secure ? "https:" : "http:";
  if (starts_with_ignoring_case(location, scheme)) location.remove_prefix(scheme.size());
  if (location.starts_with("//")) {
    if (!starts_with_ignoring_case(location.substr(2), host)) return std::nullopt;
    location.remove_prefix(2 + host.size());
    if (location.empty()) return "/";
  }
  return location.starts_with('/') ? std::optional{location} : std::nullopt;
}

}  // namespace velocity::cache
