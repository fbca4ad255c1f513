// What a request means to the cache: whether it may use it, and which page it asks for.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/http/request.h"

namespace velocity::cache {

using Names = std::span<const std::string>;

enum class Cacheability {
  kBypass,       // It neither gets a stored page nor leaves one.
  kUnsafe,       // Likewise, and its success outdates its target (RFC 9111, section 4.4).
  kAnonymous,    // It has no cookie beyond the ignored ones.
  kWithCookies,  // So it shares only pages that state their own lifetime.
};

// RFC 9110, section 9.2.1.
bool is_safe(std::string_view method);

Cacheability cacheability_of(const RequestHead& request, Names skipped_cookies,
                             Names ignored_cookies);

// A request whose cacheability is one of the last two.
struct Visit {
  const RequestHead& request;
  bool secure = false;
  bool is_anonymous = false;
  std::string_view route;          // What would run for it, since rules can tell clients apart.
  std::string_view ignored_query;  // The parameters that the request has been relieved of.
};

// The next two replace the text in `key`.
void write_url_key(bool secure, std::string_view host, std::string_view target, std::string& key);
// What tells the pages of one URL apart. `vary` names fields.
void write_variant_key(const Visit& visit, Names vary, std::string& key);

// The target that a Location names, unless it has another origin or is a relative path.
std::optional<std::string_view> own_target(std::string_view location, bool secure,
                                           std::string_view host);

}  // namespace velocity::cache
