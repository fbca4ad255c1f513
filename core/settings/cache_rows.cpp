#include "core/settings/cache_rows.h"

#include "core/settings/address_ranges.h"
#include "core/settings/row.h"

namespace velocity::settings {

std::vector<Setting> cache_rows() {
  constexpr ListOf<Text> kCookiePrefixes{{.phrase = "the start of a cookie's name"}, ','};
  return {
      row(&CacheSettings::cache_enabled, Switch{},
          {.key = "Q.web.cache.enabled",
           .flag = "--cache",
           .help = "Keep scripts' public pages in memory."}),
      row(&CacheSettings::cache_default_ttl, Seconds{},
          {.key = "Q.web.cache.defaultTtl",
           .help = "How long to keep a page that states no lifetime; 0 keeps none."}),
      row(&CacheSettings::cache_stale_while_revalidate, Seconds{},
          {.key = "Q.web.cache.staleWhileRevalidate",
           .help = "How long an expired page is still sent while it is refreshed."}),
      row(&SiteSettings::cache_skip_cookies, kCookiePrefixes,
          {.key = "Q.web.cache.skip.cookies",
           .help = "A request with one of these cookies goes around the cache."}),
      row(&CacheSettings::cache_ignore_cookies, kCookiePrefixes,
          {.key = "Q.web.cache.ignore.cookies",
           .help = "defaultTtl applies only to requests with no cookie beyond these."}),
      row(&CacheSettings::cache_ignore_query,
          ListOf<Text>{{.phrase = "a parameter's name, which may end in *"}, ','},
          {.key = "Q.web.cache.ignore.query",
           .help = "Parameters of the query that change no page, such as utm_*."}),
      row(&CacheSettings::cache_ignore_no_cache, Switch{},
          {.key = "Q.web.cache.ignoreNoCache",
           .help = "Keep a page for defaultTtl though it says no-cache."}),
      row(&CacheSettings::cache_memory_mb, Number{.least = 1, .most = 1'000'000},
          {.key = "Q.web.cache.memory", .help = "MB of pages that each instance keeps."}),
      row(&CacheSettings::cache_purge_from, kAddressRanges,
          {.key = "Q.web.cache.purgeFrom", .help = "The clients that may send PURGE and BAN."}),
      row(&CacheSettings::cache_dir, Path{},
          {.key = "Q.web.cache.dir",
           .help = "Touching .generation in this directory empties the cache."}),
  };
}

}  // namespace velocity::settings
