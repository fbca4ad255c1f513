// One site on one release: routes a request, and answers it with a file, a redirect or a refusal,
// or hands it to a script. It belongs to the instance's one thread.
#pragma once

#include <string_view>

#include "core/base/log.h"
#include "core/routing/decision.h"
#include "instances/server/cache/response_cache.h"
#include "instances/server/site/access_control.h"
#include "instances/server/site/protected_files.h"
#include "instances/server/site/site_files.h"

namespace velocity {

// What the sites of a release share. All of it must outlive them.
struct SiteServices {
  const std::string& root;
  std::uint32_t release;
  SiteFiles::Shared files;
  AccessControl& access;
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

  // `path` is the target's, normalised. If it returns a check, it has done nothing with the
  // exchange, which must come again once that has ended.
  [[nodiscard]] PasswordCheck* handle(Exchange& exchange, std::string_view path);
  // For a request whose body is still to come. One that passes is judged again when it is whole.
  Screening screen(Exchange& exchange, std::string_view path, const std::weak_ptr<Retry>& retry);

 private:
  Decision decide(Exchange& exchange, std::string_view path);
  void respond(const Decision& decision, const Admission& admission, Exchange& client,
               std::string_view path);
  // What to answer on, so that the configured headers are added.
  Exchange& with_fields(Exchange& client, const Decision& decision) const;
  void carry_out(const Decision& decision, Exchange& exchange, std::string_view path);
  void run_script(const route::Script& script, const Decision& decision, Exchange& exchange) const;

  const SiteSettings& settings_;
  std::uint16_t index_;
  const SiteServices& services_;
  std::shared_ptr<SiteFiles> files_;
  std::shared_ptr<const ErrorPages> error_pages_;  // Null without any.
  std::string_view static_cache_control_;
  std::string_view private_cache_control_;  // For a file behind a password.
  Decider decider_;
  log::Throttle failure_lines_;
};

}  // namespace velocity
