// Sends requests to the upstreams that rules name. An instance has one, on its one thread, and it
// must live until the process exits. So a deploy disturbs neither a request nor a tunnel.
#pragma once

#include <map>

#include "instances/server/proxy/dialer.h"
#include "instances/server/proxy/proxied_request.h"
#include "instances/shared/config/edge_config.h"

namespace velocity {

class ReverseProxy {
 public:
  ReverseProxy(uring::Loop& loop, const EdgeConfig& config, Scoreboard::Writer& scoreboard)
      : loop_{loop}, config_{config}, counters_{scoreboard.counters()}, pool_{loop, scoreboard} {}

  // No upstream may be one of the server's own listeners.
  void note_listener(int listener) { dialer_.note_listener(listener); }
  // For requests that are no subscribers, of which HTTP/2 can bring many on each connection.
  void set_requests_max(unsigned most) { requests_max_ = limit_or_all(most); }

  void forward(Exchange& client, const ProxyOrder& order);

 private:
  friend class ProxiedRequest;

  // Sites that inherit one rule must not share its connections, since their rights may differ.
  using Key = std::pair<const SiteSettings*, const Upstream*>;

  uring::Loop& loop_;
  const EdgeConfig& config_;
  Counters& counters_;
  Dialer dialer_;
  std::optional<uring::HelperThreads> lookup_threads_;
  std::map<Key, UpstreamState> upstreams_;
  std::map<std::string, std::size_t> waiting_by_name_;
  UpstreamPool pool_;
  uring::OwningList<ProxiedRequest> requests_{loop_};
  std::size_t waiting_ = 0;  // Those that are no subscribers.
  unsigned requests_max_ = limit_or_all(0U);
  log::Throttle refusal_lines_;
};

}  // namespace velocity
