// One document root: routes a request, and answers it with a file, a redirect or a refusal, or
// hands it to a script. It belongs to the instance's one thread.
#pragma once

#include <string>

#include "core/base/units.h"
#include "instances/exchange/exchange.h"
#include "instances/site/file_cache.h"
#include "instances/site/protected_files.h"
#include "instances/site/site_config.h"

namespace velocity {

class Site final : public Handler {
 public:
  // The cache's, and two while a file is opened. A response in progress may hold one more, for a
  // file that has left the cache.
  static constexpr unsigned kOpenFilesMax = FileCache::kDescriptorsMax + 2;

  // All of these must outlive the site. `now` is the loop's clock.
  Site(const SiteConfig& config, ScriptRunner& scripts, OwnRoutes& own_routes, const Time& now)
      : config_{config},
        scripts_{scripts},
        own_routes_{own_routes},
        files_{config, now},
        protected_files_{config, now} {}

  void handle(Exchange& exchange) override;

  // Requests do this too. Call it now and then, so that an idle site lets go of its files.
  void drop_expired_files() {
    files_.drop_expired();
    protected_files_.drop_expired();
  }

 private:
  const SiteConfig& config_;
  ScriptRunner& scripts_;
  OwnRoutes& own_routes_;
  FileCache files_;
  ProtectedFiles protected_files_;
  // Kept between requests only for their capacity.
  std::string path_;
  std::string scratch_;
};

}  // namespace velocity
