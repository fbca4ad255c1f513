// All that a site's settings say about one request: its rules, and then the routing of the path
// that they leave. The server and `velocity check --route` share it. It does no I/O itself.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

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
};

struct Decision {
  Route route;                            // Never AddSlash, which has become a Redirect.
  const Rule* rule = nullptr;             // The one that ended the list, if any did.
  std::span<const Rule* const> applied;   // Those that held, in order.
  std::optional<std::string_view> query;  // After a rewrite.
  std::optional<Duration> timeout;
  bool timeout_is_from_preset = false;
  bool by_cgi = false;
  bool is_fallback = false;
  bool cache = true;
  bool log = true;
};

class Decider {
 public:
  static constexpr std::size_t kLocationBytesMax = 32 * kKiB;  // Beyond it 414.

  // Both must outlive it.
  Decider(const SiteSettings& site, FileLookup& files) : site_{site}, files_{files} {}

  // Its views last as long as the visit's, and until the next call.
  Decision decide(const Visit& visit);

 private:
  // A status when that cannot be told, and the request must not go on.
  tl::expected<bool, route::Status> holds(const Rule& rule, std::string_view path,
                                          const Visit& visit);
  // False when they have decided the route as well.
  bool apply_rules(const Visit& visit, Decision& decision);
  bool follow_target(const Rule& rule, const Visit& visit, Decision& decision);
  void route_path(const Visit& visit, Decision& decision);
  void refuse_by_name(std::string_view name, const Visit& visit, Decision& decision);

  const SiteSettings& site_;

  FileLookup& files_;
  // Kept between requests for their capacity.
  std::vector<const Rule*> applied_;
  std::string url_;             // An expanded target.
  std::string rewritten_path_;  // Its path, or empty.
  std::string scratch_;
};

}  // namespace velocity
