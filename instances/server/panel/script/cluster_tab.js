// This server's link to the others, through Redis.
import { byId, showFacts } from "./dom.js";
import { formatCount, formatKb } from "./format.js";

/** @type {import("./tabs.js").Tab} */
export const clusterTab = {
  id: "cluster",
  title: "Cluster",
  isOffered: (overview) => overview.cluster !== null,
  show({ cluster }) {
    showFacts(byId("cluster-facts"), !cluster ? { "State": "in no cluster" } : {
      "State": cluster.state,
      "Other servers": formatCount(cluster.otherServers),
      "Sent": formatCount(cluster.sent),
      "Received": formatCount(cluster.received),
      "Dropped": formatCount(cluster.dropped),
      "Queued": formatKb(cluster.queuedBytes / 1024),
    });
    showFacts(byId("redis-facts"), !cluster ? {} : {
      "Address": cluster.redis,
      "Cluster's name": cluster.name,
      "Times connected": formatCount(cluster.connections),
    });
  },
};
