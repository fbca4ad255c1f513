// One site on one release: routes a request, and answers it with a file, a redirect or a refusal,
// or hands it to a script. It belongs to the instance's one thread.
#pragma once

#include <string_view>

#include "core/base/log.h"
#include "core/routing/decision.h"
#include "instances/server/cache/response_cache.h"
#include "instances/server/site/protected_files.h"

namespace velocity {

// What the sites of a release share. All of it must outlive them.
struct SiteServices {
  const std::string& root;
  std::uint32_t release;
  FileCache& files;
  ProtectedFiles& protected_files;
  ScriptRunner& scripts;
  Compression& compression;
  const Time& now;  // The loop's clock.
  cache::ResponseCache* cache =
      nullptr;  // Only once the release serves, so no health check uses it.
};

class Site {
 public:
  Site(const SiteSettings& settings, std::uint16_t index, const SiteServices& services);

  // `path` is the target's, normalised.
  void handle(Exchange& exchange, std::string_view path);

 private:
  Decision decide(Exchange& exchange, std::string_view path);
  // What to answer on, so that the configured headers are added.
  Exchange& with_fields(Exchange& client, const Decision& decision) const;
  void carry_out(const Decision& decision, Exchange& exchange, std::string_view path);
  void run_script(const route::Script& script, const Decision& decision, Exchange& exchange) const;

  const SiteSettings& settings_;
  std::uint16_t index_;
  const SiteServices& services_;
  std::string_view static_cache_control_;
  Decider decider_;
  log::Throttle failure_lines_;
};

}  // namespace velocity
