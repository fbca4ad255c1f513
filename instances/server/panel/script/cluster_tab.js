// This server's link to the others, through Redis.
import { byId, showFacts } from "./dom.js";
import { formatCount, formatKb } from "./format.js";

/** @type {import("./tabs.js").Tab} */
export const clusterTab = {
  id: "cluster",
  title: "Cluster",
  isOffered: (overview) => overview.cluster !== null,
  show({ cluster }) {
    showFacts(byId("cluster-facts"), !cluster ? {} : {
      "Other servers": formatCount(cluster.otherServers),
      "Sent": formatCount(cluster.sent),
      "Received": formatCount(cluster.received),
      "Dropped": formatCount(cluster.dropped),
      "Queued": cluster.queuedBytes > 0 ? formatKb(cluster.queuedBytes / 1024) : "0",
    });
    showFacts(byId("redis-facts"), !cluster ? { "State": "in no cluster" } : {
      "State": cluster.state,
      "Times connected": formatCount(cluster.connections),
      "Cluster's name": cluster.name,
      "Address": cluster.redis,
    });
  },
};
