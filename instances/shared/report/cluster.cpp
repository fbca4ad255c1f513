#include "instances/shared/report/cluster.h"

#include <nlohmann/json.hpp>

namespace velocity {

std::optional<ClusterFacts> read_cluster(const ClusterRow& row) {
  if (!row.is_on) return std::nullopt;
  ClusterFacts facts{.is_connected = row.is_connected(Clock::now()),
                     .redis = row.redis.get(),
                     .name = row.name.get(),
                     .other_servers = row.count_other_servers(),
                     .queued_bytes = row.queued_bytes.get(),
                     .connections = row.connections.get(),
                     .sent = row.sent.get(),
                     .received = row.received.get(),
                     .dropped = row.dropped.get()};
  if (facts.is_connected) return facts;
  facts.error = row.error.get();
  if (facts.error.empty()) facts.error = "no heartbeat has come back in time";
  return facts;
}

nlohmann::ordered_json describe_cluster(const std::optional<ClusterFacts>& facts) {
  using Json = nlohmann::ordered_json;
  if (!facts) return nullptr;
  return {{"state", facts->is_connected ? "connected" : "disconnected"},
          {"redis", facts->redis},
          {"name", facts->name},
          {"error", facts->is_connected ? Json{} : Json(facts->error)},
          {"otherServers", facts->other_servers},
          {"connections", facts->connections},
          {"sent", facts->sent},
          {"received", facts->received},
          {"dropped", facts->dropped},
          {"queuedBytes", facts->queued_bytes}};
}

}  // namespace velocity
