// Open connections, and who holds those that should be gone.
import { byId, showFacts, showRows } from "./dom.js";
import { formatCount } from "./format.js";

/** @type {import("./tabs.js").Tab} */
export const connectionsTab = {
  id: "connections",
  title: "Connections",
  route: "connections",
  show(_, /** @type {import("./api.js").Connections} */ connections) {
    showFacts(byId("connection-facts"), {
      "Open": formatCount(connections.open),
      "In CLOSE-WAIT": formatCount(connections.closeWait),
      "Counted by": connections.source === "ebpf" ? "eBPF" : "/proc",
    });
    const holders = connections.closeWaitHolders.map(({ pid, role, count }) =>
      [String(pid), role, formatCount(count)]);
    showRows(byId("holders"), holders, "Nobody holds one.");
  },
};
