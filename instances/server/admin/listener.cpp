#include "instances/server/admin/listener.h"

#include "core/http/path.h"
#include "instances/server/admin/json_answers.h"

namespace velocity::admin {
namespace {

constexpr std::uint64_t kListenerBodyBytesMax = 16 * kKiB;

}  // namespace

Listener::Listener(uring::Loop& loop, const TransportSettings& settings, OwnRoutes& routes,
                   Scoreboard figures)
    : routes_{routes},
      figures_{std::move(figures)},
      writer_{figures_.open_section(0)},
      server_{loop, settings, kListenerBodyBytesMax, *this, writer_, "Q.webserver.admin.listen"} {
  server_.set_capacity(kAdminConnectionsMax, 0);
}

void Listener::handle(Exchange& exchange) {
  const std::string_view target = exchange.request().target;
  if (!target.starts_with('/') || !normalise_path(target, path_)) {
    return answer_error(exchange, 400, "the path is not valid");
  }
  routes_.answer_own(exchange, path_);
}

}  // namespace velocity::admin
