// One site on one release: routes a request, and answers it with a file, a redirect or a refusal,
// or hands it to a script. It belongs to the instance's one thread.
#pragma once

#include <string_view>

#include "core/base/log.h"
#include "core/routing/decision.h"
#include "instances/server/cache/response_cache.h"
#include "instances/server/proxy/reverse_proxy.h"
#include "instances/server/site/access_control.h"
#include "instances/server/site/htaccess_files.h"
#include "instances/server/site/protected_files.h"
#include "instances/server/site/site_files.h"

namespace velocity {

namespace push {
class Hub;
}

// What the sites of a release share. All of it must outlive them.
struct SiteServices {
  const std::string& root;
  std::uint32_t release;
  SiteFiles::Shared files;
  AccessControl& access;
  ProtectedFiles& protected_files;
  ScriptRunner& scripts;
  Compression& compression;
  ReverseProxy& proxy;
  const Time& now;  // The loop's clock.
  cache::ResponseCache* cache =
      nullptr;               // Only once the release serves, so no health check uses it.
  push::Hub* hub = nullptr;  // Null without push.
};

class Site {
 public:
  Site(const SiteSettings& settings, std::uint16_t index, const SiteServices& services);
  ~Site();

  // `path` is the target's, normalised. If it returns a check, it has done nothing with the
  // exchange, which must come again once that has ended.
  [[nodiscard]] PasswordCheck* handle(Exchange& exchange, std::string_view path);
  // For a request whose body is still to come. One that passes is judged again when it is whole.
  Screening screen(Exchange& exchange, std::string_view path, const std::weak_ptr<Retry>& retry);

 private:
  struct Verdict {
    Decision decision;
    Admission admission;
  };

  void describe_visit(Exchange& exchange, std::string_view path, std::uint64_t body_bytes);
  Verdict judge(Exchange& exchange);
  Admission check_htaccess_password(Exchange& exchange, const htaccess::Answer& challenge);
  void respond(const Verdict& verdict, Exchange& client);
  // What to answer on, so that the configured headers are added.
  Exchange& with_fields(Exchange& client, const Decision& decision) const;
  void complain(const Decision& decision, Exchange& exchange);
  void answer_without_file(const Decision& decision, Exchange& client);
  void send_static_file(std::string_view path, const Decision& decision, Exchange& client);
  void run_script(const route::Script& route, const Decision& decision, Exchange& client);

  void forward(const route::Proxy& route, const Decision& decision, Exchange& client,
               bool streams_body);

  const SiteSettings& settings_;
  std::uint16_t index_;
  const SiteServices& services_;
  std::shared_ptr<SiteFiles> files_;
  std::shared_ptr<const ErrorPages> error_pages_;  // Null without any.
  std::string_view static_cache_control_;
  std::string_view private_cache_control_;  // For a file behind a password.
  HtaccessFiles htaccess_files_;
  std::unique_ptr<htaccess::Resolver> htaccess_;  // Null if the site reads no such files.
  Decider decider_;
  std::shared_ptr<SocketFinder> socket_finder_;

  // Of the request at hand.
  Visit visit_;
  std::string own_host_;
  Login login_;
  std::string packed_variables_;
  std::string packed_ini_values_;

  log::Throttle refusal_lines_;
  log::Throttle failure_lines_;
};

}  // namespace velocity
