// Every worker, with filter and sort, and the controls of the pools.
import { get, hasSeveralApplications } from "./api.js";
import { byId, element, inputById, setChildren } from "./dom.js";
import { formatCount, formatKb, formatMs } from "./format.js";
import { isConfirmed, order } from "./notice.js";
import { SortedTable } from "./sorted_table.js";

/**
 * @typedef {import("./api.js").PoolWorker} PoolWorker
 * @typedef {import("./api.js").Overview} Overview
 */

// A resize that starts or ends more workers than this may be a slip of the finger.
const UNCONFIRMED_CHANGE_MAX = 50;

/** @type {import("./sorted_table.js").Column<PoolWorker>[]} */
const WORKER_COLUMNS = [
  { title: "Index", classes: "wide", value: (worker) => worker.index },
  { title: "Instance", classes: "wide", value: (worker) => worker.instance },
  { title: "Pid", classes: "", value: (worker) => worker.pid },
  { title: "State", classes: "", value: (worker) => worker.state },
  {
    title: "Application",
    classes: "text wide several-only",
    value: (worker) => worker.application,
  },
  { title: "URL", classes: "url", value: (worker) => worker.uri },
  {
    title: "Elapsed",
    classes: "number wide",
    value: (worker) => (worker.busy ? worker.elapsedMs : null),
    format: formatMs,
  },
  {
    title: "Requests",
    classes: "number medium",
    value: (worker) => worker.requests,
    format: formatCount,
  },
  { title: "PSS", classes: "number", value: (worker) => worker.pssKb, format: formatKb },
  {
    title: "Private",
    classes: "number wide",
    value: (worker) => worker.privateKb,
    format: formatKb,
  },
];

/**
 * @param {MouseEvent} click
 * @param {number} pid
 */
async function recycleOne(click, pid) {
  const button = /** @type {HTMLElement} */ (click.currentTarget);
  // By its second click, a double click may lie on another worker's row.
  if (click.detail > 1 || button.getAttribute("aria-disabled") === "true") return;
  button.setAttribute("aria-disabled", "true"); // Unlike "disabled", it keeps the focus.
  const isDone =
    await order("workers/recycle", { pid }, `Recycling worker ${pid}`, `Worker ${pid} has gone`);
  if (!isDone) button.removeAttribute("aria-disabled");
}

function makeWorkerTable() {
  return new SortedTable({
    noun: "worker",
    filterId: "filter",
    columns: WORKER_COLUMNS,
    keyOf: (worker) => worker.pid,
    wordsOf: (worker) => `${worker.pid} ${worker.state} ${worker.uri}`,
    makeButton({ pid }) {
      const label = `Recycle worker ${pid}`;
      const button = element("button", { class: "quiet", "aria-label": label }, "Recycle");
      button.addEventListener("click", (click) => recycleOne(click, pid));
      return button;
    },
    markRow(row, { state }) {
      if (state !== "recycling" && state !== "draining") return;
      row.getElementsByTagName("button")[0].setAttribute("aria-disabled", "true");
    },
  });
}

/**
 * @param {number} workers For each instance.
 * @param {number} poolSize The same, as it is now.
 * @param {Overview} overview
 */
async function isResizeMeant(workers, poolSize, { instances, memory, workers: { busy, idle } }) {
  const [now, wanted] = [poolSize * instances, workers * instances];
  if (Math.abs(wanted - now) <= UNCONFIRMED_CHANGE_MAX) return true;
  const eachKb = (memory.privateKb + memory.pageTablesKb) / (busy + idle);
  const cost = wanted > now && eachKb > 0 && Number.isFinite(eachKb)
    ? ` At today's sizes, the new ones would take about ${formatKb(eachKb * (wanted - now))}.`
    : "";
  const question = `Resize to ${formatCount(wanted)} workers in all?`;
  return isConfirmed(question, `The size is ${formatCount(now)} now.${cost}`, "Resize");
}

export class WorkersTab {
  constructor() {
    this.id = "workers";
    this.title = "Workers";
    this.route = "workers";
    this.table = makeWorkerTable();
    /** @type {PoolWorker[]} */
    this.workers = [];
    /** @type {Overview | null} */
    this.overview = null;
    this.application = ""; // The one that is shown and steered; empty for all.
    /** @type {number | null} Null until it is known. */
    this.poolSize = null;

    const choice = inputById("application-choice");
    choice.addEventListener("change", () => this.choose(choice.value));
    byId("recycle-all").addEventListener("click", () => this.recycleAll());
    byId("resize").addEventListener("submit", (event) => {
      event.preventDefault();
      this.resize(inputById("pool-size").valueAsNumber);
    });
  }

  /**
   * @param {Overview} overview
   * @param {Record<string, PoolWorker[]>} answer
   */
  show(overview, { workers, draining }) {
    this.overview = overview;
    this.workers = [...workers, ...draining];
    if (hasSeveralApplications(overview)) {
      this.askPoolSize();
    } else {
      this.application = "";
      this.showPoolSize(overview.poolSize);
    }
    this.draw();
  }

  /** @param {string} application */
  choose(application) {
    this.application = application;
    this.showPoolSize(null);
    this.askPoolSize();
    this.draw();
  }

  async askPoolSize() {
    const { application } = this;
    if (!application) return this.showPoolSize(null);
    const route = `applications?app=${encodeURIComponent(application)}`;
    const answer = await get(route).catch(() => null); // The round tells of any trouble.
    if (answer && application === this.application) {
      this.showPoolSize(answer.applications[0].poolSize);
    }
  }

  /** @param {number | null} size */
  showPoolSize(size) {
    byId("resize").hidden = size === null;
    // Only on a change, or it would undo what is being typed.
    if (size !== null && size !== this.poolSize) inputById("pool-size").valueAsNumber = size;
    this.poolSize = size;
  }

  draw() {
    const { application, workers } = this;
    const names = new Set([application, ...workers.map((worker) => worker.application), ""]);
    const choice = inputById("application-choice");
    setChildren(choice, [...names].sort().map((value) =>
      element("option", { value }, value || "All applications")));
    if (choice.value !== application) choice.value = application;
    this.table.show(workers.filter((worker) => !application || worker.application === application));
  }

  /** @param {number} workers For each instance. */
  async resize(workers) {
    const { application, poolSize, overview } = this;
    if (!overview || poolSize === null || !await isResizeMeant(workers, poolSize, overview)) return;
    order("workers/resize", application ? { workers, application } : { workers },
      `Resizing ${application && `${application} `}to ${workers}, until the next reload`);
  }

  async recycleAll() {
    const { application } = this;
    const all = application ? `all workers of ${application}` : "all workers";
    const consequence = "Each finishes its request, and a fresh one takes its place.";
    if (!await isConfirmed(`Recycle ${all}?`, consequence, "Recycle all")) return;
    order("workers/recycle", application ? { application } : {}, `Recycling ${all}`);
  }
}
