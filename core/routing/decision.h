// All that a site says about one request: its rules, its .htaccess files, and then the routing of
// the path that they leave. The server and `velocity check --route` share it. It does no I/O
// itself.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/htaccess/engine/state.h"
#include "core/http/visit.h"
#include "core/routing/router.h"
#include "core/routing/site.h"

namespace velocity {

namespace htaccess {
class Resolver;
}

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

  htaccess::Resolver* htaccess = nullptr;  // It has the rest, if a .htaccess has had a say.
  const htaccess::Answer* htaccess_answer = nullptr;  // If one has refused or redirected.
  int error_status = 0;                               // Then the route leads to an ErrorDocument.
  std::optional<std::string_view> error_text;         // One that is text, for the route's status.
};

// Empty for a route without a file.
std::string_view file_name_of(const Route& found);

class Decider {
 public:
  static constexpr std::size_t kLocationBytesMax = 32 * kKiB;  // Beyond it 414.

  // All must outlive it. Without `htaccess`, no such file is read.
  Decider(const SiteSettings& site, FileLookup& files, htaccess::Resolver* htaccess = nullptr)
      : site_{site}, files_{files}, htaccess_{htaccess} {}

  // Its views last as long as the visit's, and until the next call.
  Decision decide(const Visit& visit);
  // Whether no .htaccess refuses a compressed sibling of the file. It ends the last decision.
  bool allows_sibling(Visit visit, std::string_view path);

 private:
  // What is left to route.
  struct Destination {
    std::string_view path;
    Rule::Ending ending = Rule::Ending::kNone;
    std::string_view target;      // Of the rule that has made the path.
    std::string_view moved_from;  // The path before a .htaccess has rewritten it.
    bool lacks_index = false;     // By the names that a .htaccess gives.
  };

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
  void route_to_hub(PushFace face, const Visit& visit, Decision& decision);
  bool follow_target(const Rule& rule, const Visit& visit, Decision& decision);
  void route_path(const Visit& visit, Decision& decision);
  // False when the path names nothing, so that a front controller or the like has taken it.
  bool find_route(const Visit& visit, const Destination& destination, Decision& decision);
  void route_missing(const Router& router, std::string_view path, Decision& decision);
  void protect_file(std::string_view name, bool is_front_controller, const Visit& visit,
                    Decision& decision);
  // False when it has replaced the route with a status.
  bool try_again(std::string_view name, Refusals refusals, const Visit& visit, Decision& decision);

  // This is in proxy_routing.cpp.
  void route_to_upstream(const Rule& rule, const Visit& visit, Decision& decision);

  // These are in htaccess_routing.cpp. False says that a .htaccess has decided the route.
  void begin_htaccess(const Visit& visit, Decision& decision);
  bool follow_htaccess(const Visit& visit, Destination& destination, Decision& decision);
  bool is_operators_choice(const Destination& destination);
  void take_destination(const Visit& visit, Destination& destination, Decision& decision);
  bool take_answer(htaccess::Answer answer, Decision& decision);
  bool judge_file(const Visit& visit, Decision& decision);
  void judge_proxied(const Visit& visit, Decision& decision);
  void find_error_document(const Visit& visit, Decision& decision);

  const SiteSettings& site_;
  FileLookup& files_;
  htaccess::Resolver* htaccess_;
  // Kept between requests for their capacity.
  std::vector<const Rule*> applied_;
  std::vector<std::string_view> vary_;
  std::string url_;             // An expanded target.
  std::string rewritten_path_;  // Its path, or empty.
  std::string scratch_;
  std::string routed_path_;  // What a front controller makes of its PATH_INFO.
  std::string htaccess_path_;
  htaccess::Answer htaccess_answer_;
  std::string error_text_;
};

}  // namespace velocity
