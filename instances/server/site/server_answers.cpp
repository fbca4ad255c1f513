#include "instances/server/site/server_answers.h"

#include "core/http/path.h"
#include "instances/server/exchange/answers.h"

namespace velocity {
namespace {

// RFC 6797, section 7.2: never over plain HTTP.
void add_hsts(const SiteSettings& site, Exchange& client, AddedFields& added) {
  if (!site.hsts.empty() && client.endpoints().secure)
    added.add("Strict-Transport-Security", site.hsts);
}

}  // namespace

void add_site_fields(const SiteSettings& site, Exchange& client, AddedFields& added) {
  for (const auto& [name, value] : site.headers) added.add(name, value);
  add_hsts(site, client, added);
}

Exchange& with_site_fields(const SiteSettings& site, Exchange& client) {
  AddedFields added;
  add_site_fields(site, client, added);
  return std::move(added).wrap(client);
}

bool is_for_site(const RequestHead& request, const OwnRoutes* own_routes, std::string& path) {
  return request.method != "TRACE" && normalise_path(request.target, path) &&
         (own_routes == nullptr || !path.starts_with("/Q/"));
}

bool answer_for_server(Exchange& exchange, const SiteSettings& site, OwnRoutes* own_routes,
                       std::string& path) {
  if (is_for_site(exchange.request(), own_routes, path)) return false;
  const std::string_view target = exchange.request().target;
  if (target == "*") {  // OPTIONS, about the server as a whole.
    answer(with_site_fields(site, exchange), 200, {}, {});
  } else if (exchange.request().method == "TRACE") {  // As nginx does: it could echo cookies.
    answer_status(with_site_fields(site, exchange), 405, {},
                  std::array{Field{"Allow", "GET, HEAD"}});
  } else if (!normalise_path(target, path)) {
    answer_status(with_site_fields(site, exchange), 400,
                  "the path has a bad escape or a NUL, or leads above the root");
  } else if (own_routes != nullptr) {
    exchange.record().kind = RequestKind::kAdmin;
    exchange.record().application = kNoApplication;
    AddedFields added;  // The site's other headers could break the panel.
    add_hsts(site, exchange, added);
    own_routes->answer_own(std::move(added).wrap(exchange), path);
  }
  return true;
}

}  // namespace velocity
