#include "instances/server/report/push_metrics.h"

#include "instances/shared/report/cluster.h"
#include "instances/shared/report/push.h"

namespace velocity {

void expose_push(Exposition& out, const Scoreboard& scoreboard) {
  const std::vector<PushFigures> hubs = read_push(scoreboard);
  if (hubs.empty()) return;
  const auto expose = [&](std::string_view name, std::string_view help, auto figure) {
    out.family(name.ends_with("_total") ? "counter" : "gauge", name, help);
    for (const PushFigures& hub : hubs)
      out.sample(label("application", hub.application), hub.*figure);
  };
  expose("push_subscribers", "Open event streams and WebSockets.", &PushFigures::subscribers);
  expose("push_messages_published_total", "Messages that were published on this server.",
         &PushFigures::published);
  expose("push_messages_delivered_total", "Messages, once for each subscriber that got one.",
         &PushFigures::delivered);
  expose("push_subscribers_dropped_total",
         "Subscribers that were closed for falling behind, or refused for lack of room.",
         &PushFigures::drops);
}

void expose_cluster(Exposition& out, const Scoreboard& scoreboard) {
  const std::optional<ClusterFacts> cluster = read_cluster(scoreboard.cluster().row());
  if (!cluster) return;
  out.gauge("cluster_connected", "0 while Redis is out of reach, and no page is kept.",
            cluster->is_connected ? 1 : 0);
  out.gauge("cluster_other_servers", "Other servers that were heard lately.",
            cluster->other_servers);
  out.counter("cluster_connections_total", "How often it has connected to Redis.",
              cluster->connections);
  out.counter("cluster_messages_sent_total", "Messages that Redis has passed to the others.",
              cluster->sent);
  out.counter("cluster_messages_received_total", "Messages that came from the others.",
              cluster->received);
  out.counter("cluster_messages_dropped_total", "Messages that could not be sent, or used.",
              cluster->dropped);
  out.gauge("cluster_queued_bytes", "Messages that wait for Redis.", cluster->queued_bytes);
}

}  // namespace velocity
