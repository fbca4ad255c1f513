// A site's paths, resolved once by the supervisor, so that no request mixes two releases.
#pragma once

#include <string>

#include "core/base/result.h"
#include "core/http/media_types.h"
#include "core/settings/settings.h"

namespace velocity {

struct SiteConfig {
  std::string root;               // A real path, with no trailing slash.
  SymlinkPolicy follow_symlinks;  // Likewise.
  MediaTypes media_types;
  std::vector<Pattern> cgi_patterns;
  std::map<std::string, std::string> accel_mappings;  // To real paths.
  bool has_own_routes = true;                         // False when admin.listen has taken /Q/ away.
  SiteSettings settings;
  std::uint16_t index = 0;  // As Script::site.
  std::vector<ConfiguredField> headers;
  std::string hsts;
  std::string static_cache_control;  // From static.maxAge, or empty.
};

Result<SiteConfig> resolve_site(const Settings& settings);
// Of the hosts that have a site, in their order.
Result<std::vector<SiteConfig>> resolve_host_sites(const Settings& settings, const SiteConfig& own);

}  // namespace velocity
