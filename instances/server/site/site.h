// One document root: routes a request, and answers it with a file, a redirect or a refusal, or
// hands it to a script. It belongs to the instance's one thread.
#pragma once

#include <string>

#include "core/base/log.h"
#include "core/base/units.h"
#include "core/routing/decision.h"
#include "instances/server/exchange/exchange.h"
#include "instances/server/site/file_cache.h"
#include "instances/server/site/protected_files.h"
#include "instances/shared/config/site_config.h"

namespace velocity {

namespace cache {
class ResponseCache;
}  // namespace cache

class Site final : public Handler {
 public:
  // All of these must outlive the site. `now` is the loop's clock.
  Site(const SiteConfig& config, ScriptRunner& scripts, OwnRoutes& own_routes,
       Compression& compression, const Time& now)
      : config_{config},
        scripts_{scripts},
        own_routes_{own_routes},
        compression_{compression},
        now_{now},
        files_{config, now, &compression},
        protected_files_{config, now, compression},
        decider_{config.settings, config.cgi_patterns, files_} {}

  void use_cache(cache::ResponseCache& cache) { cache_ = &cache; }

  void handle(Exchange& exchange) override;

  // Requests do this too. Call it now and then, so that an idle site lets go of its files.
  void drop_expired_files() {
    files_.drop_expired();
    protected_files_.drop_expired();
  }

 private:
  Decision decide(Exchange& exchange);
  // What to answer on, so that the configured headers are added.
  Exchange& with_fields(Exchange& client, const Decision& decision) const;
  void carry_out(const Decision& decision, Exchange& exchange);
  void run_script(const route::Script& script, const Decision& decision, Exchange& exchange);

  const SiteConfig& config_;
  ScriptRunner& scripts_;
  cache::ResponseCache* cache_ = nullptr;
  OwnRoutes& own_routes_;
  Compression& compression_;
  const Time& now_;
  FileCache files_;
  ProtectedFiles protected_files_;
  Decider decider_;
  log::Throttle failure_lines_;
  std::string path_;  // Kept between requests only for its capacity.
};

}  // namespace velocity
