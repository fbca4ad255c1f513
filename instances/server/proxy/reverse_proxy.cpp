#include "instances/server/proxy/reverse_proxy.h"

#include "core/codec/request_writer.h"
#include "instances/server/exchange/answers.h"

namespace velocity {
namespace {

// A loop through a balancer or a mapped port does not show in an address.
constexpr unsigned kOwnHopsMax = 5;
// So an upstream that has stalled leaves a quarter of what it found to the others.
constexpr std::size_t kShareOfFreePlaces = 3;

}  // namespace

void ReverseProxy::forward(Exchange& client, const ProxyOrder& order) {
  const Upstream& upstream = *order.route.upstream;
  const auto refuse = [&](int status, std::string_view cause) {
    if (refusal_lines_.allows(loop_.now())) {
      log::warning("{} for the upstream {}: {}{}", status, upstream.name, cause,
                   request_tag(client.id()));
    }
    answer_status(client, status, cause);
  };
  client.record().kind = RequestKind::kProxy;
  if (count_own_hops(client.request()) >= kOwnHopsMax)
    return refuse(508, "the request keeps coming back to this server");

  const Key key{&order.site, &upstream};
  auto found = upstreams_.find(key);
  if (found == upstreams_.end()) {
    std::size_t& waiting = waiting_by_name_[upstream.name];
    found = upstreams_.try_emplace(key, loop_, lookup_threads_, upstream, waiting).first;
  }
  UpstreamState& state = found->second;
  const std::size_t free_places = requests_max_ - std::min<std::size_t>(waiting_, requests_max_);
  if (state.requests >= kShareOfFreePlaces * free_places)
    return refuse(503, "its share of Q.webserver.maxConnections is taken by requests that wait");
  requests_.emplace(*this, state, client, order).start();
}

}  // namespace velocity
