// Q.webserver.accel.mappings: directories outside the root, whose files a script can have sent by
// naming them in X-Accel-Redirect.
#pragma once

#include <list>

#include "instances/server/exchange/exchange.h"
#include "instances/server/site/file_cache.h"

namespace velocity {

class ProtectedFiles final : public InternalRedirect {
 public:
  // All must outlive it. `now` is the loop's clock.
  ProtectedFiles(const SiteConfig& config, const Time& now, Compression& compression);

  bool answer_for(Exchange& exchange, const ResponseHead& head) override;

  void drop_expired();

 private:
  struct Mapping {
    Mapping(std::string url_prefix, SiteConfig place, const Time& now, Compression& compression)
        : prefix{std::move(url_prefix)},
          config{std::move(place)},
          files{config, now, &compression} {}

    std::string prefix;  // With both slashes.
    SiteConfig config;
    FileCache files;
  };

  Result<const StaticFile*> find(std::string_view target, Exchange& asker);

  const Time& now_;
  std::list<Mapping> mappings_;  // Of two that match, the longer comes first.
  std::string path_;
  log::Throttle failure_lines_;
};

}  // namespace velocity
