// Every application, with its state and its figures.
import { hasSeveralApplications } from "./api.js";
import { element } from "./dom.js";
import { formatCount, formatKb, formatMs } from "./format.js";
import { SortedTable } from "./sorted_table.js";

/** @typedef {import("./api.js").Application} Application */

// A list of thousands holds up the instance that makes it, so it is asked for less often.
const PAUSE_MS_PER_APPLICATION = 0.5;

/** @type {import("./sorted_table.js").Column<Application>[]} */
const APPLICATION_COLUMNS = [
  { title: "Name", classes: "text", value: (one) => one.name },
  { title: "State", classes: "", value: (one) => one.state },
  { title: "User", classes: "text wide", value: (one) => one.user },
  { title: "PHP", classes: "text wide", value: (one) => one.phpVersion },
  { title: "Root or error", classes: "url", value: (one) => one.lastError || one.root },
  { title: "Busy", classes: "number wide", value: (one) => one.workers.busy, format: formatCount },
  { title: "Queue", classes: "number wide", value: (one) => one.pending, format: formatCount },
  { title: "Requests", classes: "number", value: (one) => one.requests, format: formatCount },
  {
    title: "5xx",
    classes: "number medium",
    value: (one) => one.responses["5xx"],
    format: formatCount,
  },
  {
    title: "Mean",
    classes: "number wide",
    value: (one) => (one.requests > 0 ? one.latencySumMs / one.requests : null),
    format: formatMs,
  },
  {
    title: "PSS",
    classes: "number wide",
    value: (one) => one.memory.pssKb || null,
    format: formatKb,
  },
];

/**
 * @param {(name: string) => void} showWorkersOf
 * @returns {import("./tabs.js").Tab}
 */
export function applicationsTab(showWorkersOf) {
  const table = new SortedTable({
    noun: "application",
    filterId: "application-filter",
    columns: APPLICATION_COLUMNS,
    keyOf: (one) => one.name,
    wordsOf: (one) =>
      [one.name, one.state, one.user, one.phpVersion, one.root, one.lastError].join(" "),
    makeButton({ name }) {
      const label = `Workers of ${name}`;
      const button = element("button", { class: "quiet", "aria-label": label }, "Workers");
      button.addEventListener("click", () => showWorkersOf(name));
      return button;
    },
    markRow: (row, one) => row.classList.toggle("has-error", one.lastError !== null),
  });
  let dueAt = 0;
  return {
    id: "applications",
    title: "Applications",
    get route() {
      return performance.now() >= dueAt ? "applications" : undefined;
    },
    isOffered: hasSeveralApplications,
    show(_, answer) {
      if (!answer) return;
      table.show(answer.applications);
      dueAt = performance.now() + answer.applications.length * PAUSE_MS_PER_APPLICATION;
    },
  };
}
