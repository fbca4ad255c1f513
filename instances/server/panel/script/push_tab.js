// The hubs' subscribers, and the messages that they get.
import { Chart } from "./chart.js";
import { byId, showFacts, showRows } from "./dom.js";
import { formatCount } from "./format.js";

const PUSH_CHARTS = [
  {
    title: "Subscribers",
    format: formatCount,
    series: [
      { key: "subscribers", label: "connected", tone: "accent" },
      { key: "drops", label: "dropped a second", tone: "bad" },
    ],
  },
  {
    title: "Messages a second",
    format: formatCount,
    series: [
      { key: "delivered", label: "delivered", tone: "accent" },
      { key: "published", label: "published", tone: "good" },
    ],
  },
];

/** @param {import("./api.js").PushFigures} figures */
function factsOfHub({ subscribers, published, delivered, drops }) {
  return {
    "Subscribers": formatCount(subscribers),
    "Published": formatCount(published),
    "Delivered": formatCount(delivered),
    "Dropped subscribers": formatCount(drops),
  };
}

/**
 * @param {import("./history.js").SampleHistory} past
 * @returns {import("./tabs.js").Tab}
 */
export function pushTab(past) {
  const charts = PUSH_CHARTS.map((description) => new Chart(description));
  byId("push-charts").append(...charts.map((chart) => chart.card));
  return {
    id: "push",
    title: "Push",
    isOffered: (overview) => overview.push !== null,
    show({ push }) {
      for (const chart of charts) chart.show(past.samples);
      showFacts(byId("push-facts"), push ? factsOfHub(push) : { "Hubs": "none" });
      const rows = (push ? push.applications : []).map((hub) =>
        [hub.name, ...Object.values(factsOfHub(hub))]);
      showRows(byId("hub-rows"), rows, "None. Q.webserver.push turns a hub on.");
    },
  };
}
