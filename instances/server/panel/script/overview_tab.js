// Whether the pool keeps up, and what it costs.
import { hasSeveralApplications } from "./api.js";
import { Chart } from "./chart.js";
import { byId, showFacts } from "./dom.js";
import { formatCount, formatKb, formatMs, formatSpan } from "./format.js";

const CHARTS = [
  {
    title: "Requests a second",
    format: formatCount,
    series: [
      { key: "rate", label: "all", tone: "accent" },
      { key: "clientErrors", label: "4xx", tone: "warn" },
      { key: "serverErrors", label: "5xx", tone: "bad" },
    ],
  },
  {
    title: "Latency",
    format: formatMs,
    series: [
      { key: "p50", label: "p50", tone: "accent" },
      { key: "p99", label: "p99", tone: "warn" },
    ],
  },
  {
    title: "Queue",
    format: formatCount,
    series: [
      { key: "pending", label: "waiting", tone: "warn" },
      { key: "busy", label: "running", tone: "accent" },
      { key: "waitP99", label: "p99 wait", tone: "", format: formatMs },
    ],
  },
  {
    title: "Memory of the workers",
    format: formatKb,
    base: 1024,
    series: [
      { key: "pssKb", label: "PSS", tone: "accent" },
      { key: "privateKb", label: "private", tone: "good" },
    ],
  },
];

/** @param {import("./api.js").Overview} overview */
function showPool(overview) {
  const { workers, poolSize, instances, mode, memory } = overview;
  const pools = instances > 1 ? ` in ${instances} pools` : "";
  const total = Object.values(workers).reduce((sum, count) => sum + count);
  for (const [state, count] of Object.entries(workers)) {
    const part = byId("pool-bar").getElementsByClassName(state)[0];
    if (part instanceof HTMLElement) part.style.flexGrow = String(count);
  }
  showFacts(byId("pool-facts"), {
    "Busy": formatCount(workers.busy),
    "Idle": formatCount(workers.idle),
    "Starting": formatCount(workers.starting),
    ...(workers.draining > 0 ? { "Draining": formatCount(workers.draining) } : {}),
    ...(hasSeveralApplications(overview)
      ? { "Size": formatCount(poolSize * instances) }
      : { "Size": formatCount(poolSize * instances) + pools, "Mode": mode }),
    "PSS a worker": formatKb(total > 0 ? memory.pssKb / total : null),
    "Page tables": formatKb(memory.pageTablesKb),
    "Server's PSS": formatKb(memory.serverPssKb),
  });
}

/** @param {import("./api.js").Overview} overview */
function showServer(overview) {
  const { awake, total } = overview.applications;
  showFacts(byId("server-facts"), {
    "Requests": formatCount(overview.requests),
    "Connections": formatCount(overview.connections),
    "CLOSE-WAIT": formatCount(overview.closeWait),
    "Up for": formatSpan(overview.uptimeSeconds),
    "Version": overview.version,
    ...(hasSeveralApplications(overview)
      ? { "Applications": `${formatCount(awake)} awake of ${formatCount(total)}` }
      : { "Generation": String(overview.generation), "Root": overview.root }),
  });
}

/**
 * @param {import("./history.js").SampleHistory} past
 * @returns {import("./tabs.js").Tab}
 */
export function overviewTab(past) {
  const charts = CHARTS.map((description) => new Chart(description));
  byId("charts").append(...charts.map((chart) => chart.card));
  return {
    id: "overview",
    title: "Overview",
    show(overview) {
      for (const chart of charts) chart.show(past.samples);
      showPool(overview);
      showServer(overview);
    },
  };
}
