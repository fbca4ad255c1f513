// All that a site's settings say about one request: its rules, and then the routing of the path
// that they leave. The server and `velocity check --route` share it. It does no I/O itself.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/http/request.h"
#include "core/routing/router.h"
#include "core/routing/site.h"

namespace velocity {

struct Visit {
  std::string_view path;    // From normalise_path().
  std::string_view target;  // As sent.
  // Only rules look at these.
  std::string_view host;
  std::string_view client;
  bool secure = false;
  std::string_view method = "GET";
  std::span<const Field> fields;
};

struct Decision {
  Route route;                             // Never AddSlash, which has become a Redirect.
  const Rule* rule = nullptr;              // The one that ended the list, if any did.
  std::span<const Rule* const> applied;    // Those that held, with their limits and passwords.
  std::span<const std::string_view> vary;  // The request's fields that had a say in it.
  std::optional<std::string_view> query;   // After a rewrite.
  std::optional<Duration> timeout;
  bool timeout_is_from_preset = false;
  bool by_cgi = false;
  bool is_fallback = false;
  bool cache = true;
  bool log = true;
};

// Empty for a route without a file.
std::string_view file_name_of(const Route& found);

class Decider {
 public:
  static constexpr std::size_t kLocationBytesMax = 32 * kKiB;  // Beyond it 414.

  // Both must outlive it.
  Decider(const SiteSettings& site, FileLookup& files) : site_{site}, files_{files} {}

  // Its views last as long as the visit's, and until the next call.
  Decision decide(const Visit& visit);

 private:
  // Which rules are tried on another name of what was asked for. Limits and passwords always are.
  enum class Refusals {
    kNone,
    kByRequest,    // Those with a path, and a condition on the method, a header, a cookie or the
                   // query.
    kConditional,  // Also those with a path, and a condition on the scheme or the client.
    kAll,
  };

  // A status when that cannot be told, and the request must not go on.
  tl::expected<bool, route::Status> holds(const Rule& rule, std::string_view path,
                                          const Visit& visit);
  tl::expected<bool, route::Status> values_hold(const Rule& rule, const Visit& visit);
  void apply(const Rule& rule, Decision& decision);
  // False when they have decided the route as well.
  bool apply_rules(const Visit& visit, Decision& decision);
  bool follow_target(const Rule& rule, const Visit& visit, Decision& decision);
  void route_path(const Visit& visit, Decision& decision);
  void protect_file(std::string_view name, bool is_front_controller, const Visit& visit,
                    Decision& decision);
  // False when it has replaced the route with a status.
  bool try_again(std::string_view name, Refusals refusals, const Visit& visit, Decision& decision);

  const SiteSettings& site_;

  FileLookup& files_;
  // Kept between requests for their capacity.
  std::vector<const Rule*> applied_;
  std::vector<std::string_view> vary_;
  std::string url_;             // An expanded target.
  std::string rewritten_path_;  // Its path, or empty.
  std::string scratch_;
  std::string routed_path_;  // What a front controller makes of its PATH_INFO.
};

}  // namespace velocity
