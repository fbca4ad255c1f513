// Every worker, with filter and sort, and the controls of the pool.
import { byId, element, inputById, setText } from "./dom.js";
import { formatCount, formatKb, formatMs } from "./format.js";
import { isConfirmed, order } from "./notice.js";
import { VirtualRows } from "./virtual_rows.js";

/**
 * @typedef {import("./api.js").PoolWorker} PoolWorker
 * @typedef {object} Column
 * @property {string} title
 * @property {string} classes "wide" and "medium" ones are left out on smaller screens.
 * @property {(worker: PoolWorker) => string | number | null} value
 * @property {(value: any) => string} [format] For an amount, which sorts largest first.
 */

// A resize that starts or ends more workers than this may be a slip of the finger.
const UNCONFIRMED_CHANGE_MAX = 50;

/** @type {Column[]} */
const COLUMNS = [
  { title: "Index", classes: "wide", value: (worker) => worker.index },
  { title: "Instance", classes: "wide", value: (worker) => worker.instance },
  { title: "Pid", classes: "", value: (worker) => worker.pid },
  { title: "State", classes: "", value: (worker) => worker.state },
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

/** @param {PoolWorker} worker */
function makeWorkerRow({ pid }) {
  const label = `Recycle worker ${pid}`;
  const button = element("button", { class: "quiet", "aria-label": label }, "Recycle");
  button.addEventListener("click", (click) => recycleOne(click, pid));
  return element("div", { role: "row" },
    ...COLUMNS.map((column) => element("div", { role: "cell", class: column.classes })),
    element("div", { role: "cell", class: "action" }, button));
}

/**
 * @param {HTMLElement} row
 * @param {PoolWorker} worker
 */
function fillWorkerRow(row, worker) {
  COLUMNS.forEach(({ title, value, classes, format = String }, place) => {
    const cell = row.children[place];
    const figure = value(worker);
    const text = figure === null && format === String ? "" : format(figure);
    setText(cell, text);
    if (title === "State") cell.className = `state ${text}`;
    if (classes === "url") cell.setAttribute("title", text);
  });
  if (worker.state === "recycling" || worker.state === "draining") {
    row.getElementsByTagName("button")[0].setAttribute("aria-disabled", "true");
  }
}

class WorkerTable {
  constructor() {
    /** @type {PoolWorker[]} */
    this.workers = [];
    this.sorted = COLUMNS[0];
    this.descends = false;
    this.rows =
      new VirtualRows(byId("worker-table"), byId("worker-rows"), makeWorkerRow, fillWorkerRow);
    this.heads = COLUMNS.map((column) => {
      const button = element("button", { class: "quiet" }, column.title);
      button.addEventListener("click", () => this.sortBy(column));
      return element("div", { role: "columnheader", class: column.classes }, button);
    });
    byId("worker-head").append(...this.heads,
      element("div", { role: "columnheader", "aria-label": "Action" }));
    byId("filter").addEventListener("input", () => this.drawFromTop());
  }

  /** @param {Column} column */
  sortBy(column) {
    this.descends = column === this.sorted ? !this.descends : Boolean(column.format);
    this.sorted = column;
    this.drawFromTop();
  }

  drawFromTop() {
    byId("worker-table").scrollTop = 0;
    this.draw();
  }

  /**
   * What is blank comes last in both directions.
   * @param {PoolWorker} one
   * @param {PoolWorker} other
   */
  compare(one, other) {
    const [a, b] = [this.sorted.value(one), this.sorted.value(other)];
    if (a === b) return one.pid - other.pid;
    if (a === null || a === "") return 1;
    if (b === null || b === "") return -1;
    return (a < b) === this.descends ? 1 : -1;
  }

  draw() {
    const words = inputById("filter").value.toLowerCase().split(" ").filter(Boolean);
    const shown = this.workers.filter((worker) => words.every((word) =>
      `${worker.pid} ${worker.state} ${worker.uri}`.toLowerCase().includes(word)));
    this.rows.show(shown.sort((one, other) => this.compare(one, other)));

    const total = this.workers.length;
    const all = `${formatCount(total)} worker${total === 1 ? "" : "s"}`;
    setText(byId("worker-count"), words.length ? `${formatCount(shown.length)} of ${all}` : all);
    this.heads.forEach((head, place) => {
      if (COLUMNS[place] !== this.sorted) head.removeAttribute("aria-sort");
      else head.setAttribute("aria-sort", this.descends ? "descending" : "ascending");
    });
  }
}

/**
 * @param {number} workers For each instance.
 * @param {import("./api.js").Overview} overview
 */
async function resize(workers, { poolSize, instances, memory, workers: { busy, idle } }) {
  const [now, wanted] = [poolSize * instances, workers * instances];
  if (Math.abs(wanted - now) > UNCONFIRMED_CHANGE_MAX) {
    const eachKb = (memory.privateKb + memory.pageTablesKb) / (busy + idle);
    const cost = wanted > now && eachKb > 0 && Number.isFinite(eachKb)
      ? ` At today's sizes, the new ones would take about ${formatKb(eachKb * (wanted - now))}.`
      : "";
    const question = `Resize to ${formatCount(wanted)} workers in all?`;
    const consequence = `The size is ${formatCount(now)} now.${cost}`;
    if (!await isConfirmed(question, consequence, "Resize")) return;
  }
  order("workers/resize", { workers }, `Resizing to ${workers}, until the next reload`);
}

async function recycleAll() {
  const consequence = "Each finishes its request, and a fresh one takes its place.";
  if (!await isConfirmed("Recycle all workers?", consequence, "Recycle all")) return;
  order("workers/recycle", {}, "Recycling all workers");
}

/** @returns {import("./tabs.js").Tab} */
export function workersTab() {
  const table = new WorkerTable();
  /** @type {import("./api.js").Overview | null} */
  let known = null;
  byId("recycle-all").addEventListener("click", recycleAll);
  byId("resize").addEventListener("submit", (event) => {
    event.preventDefault();
    if (known) resize(inputById("pool-size").valueAsNumber, known);
  });
  return {
    id: "workers",
    title: "Workers",
    route: "workers",
    show(overview, /** @type {Record<string, PoolWorker[]>} */ { workers, draining }) {
      // Only on a change, or it would undo what is being typed.
      if (!known || known.poolSize !== overview.poolSize) {
        inputById("pool-size").valueAsNumber = overview.poolSize;
      }
      known = overview;
      table.workers = [...workers, ...draining];
      table.draw();
    },
  };
}
