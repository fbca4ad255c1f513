// Every worker, with filter and sort, and the controls of the pool.
import { byId, element, inputById, setText } from "./dom.js";
import { formatCount, formatKb, formatMs } from "./format.js";
import { order } from "./notice.js";
import { VirtualRows } from "./virtual_rows.js";

/**
 * @typedef {import("./api.js").PoolWorker} PoolWorker
 * @typedef {object} Column
 * @property {string} title
 * @property {string} classes "wide" and "medium" ones are left out on smaller screens.
 * @property {(worker: PoolWorker) => string | number | null} value
 * @property {(value: any) => string} [format] For an amount, which sorts largest first.
 */

/** @param {PoolWorker} worker */
function stateOf(worker) {
  return worker.state || (worker.busy ? "busy" : "idle");
}

/** @type {Column[]} */
const COLUMNS = [
  { title: "Index", classes: "wide", value: (worker) => worker.index },
  { title: "Instance", classes: "wide", value: (worker) => worker.instance },
  { title: "Pid", classes: "medium", value: (worker) => worker.pid },
  { title: "State", classes: "", value: stateOf },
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

/** @param {PoolWorker} worker */
function makeWorkerRow({ index }) {
  const label = `Recycle worker ${index}`;
  const button = element("button", { class: "quiet", "aria-label": label }, "Recycle");
  button.addEventListener("click", () =>
    order("workers/recycle", { index }, `Recycling worker ${index}`));
  return element("div", { role: "row" },
    ...COLUMNS.map((column) => element("div", { role: "cell", class: column.classes })),
    element("div", { role: "cell", class: "action" }, button));
}

/**
 * @param {HTMLElement} row
 * @param {PoolWorker} worker
 */
function fillWorkerRow(row, worker) {
  COLUMNS.forEach(({ value, classes, format = String }, place) => {
    const cell = row.children[place];
    const text = format(value(worker));
    setText(cell, text);
    if (value === stateOf) cell.className = `state ${text}`;
    if (classes === "url") cell.setAttribute("title", text);
  });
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
    if (a === b) return one.index - other.index;
    if (a === null || a === "") return 1;
    if (b === null || b === "") return -1;
    return (a < b) === this.descends ? 1 : -1;
  }

  draw() {
    const words = inputById("filter").value.toLowerCase().split(" ").filter(Boolean);
    const shown = this.workers.filter((worker) => words.every((word) =>
      `${worker.pid} ${stateOf(worker)} ${worker.uri}`.toLowerCase().includes(word)));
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

function listenToPoolControls() {
  byId("resize").addEventListener("submit", (event) => {
    event.preventDefault();
    const workers = inputById("pool-size").valueAsNumber;
    order("workers/resize", { workers }, `Resizing to ${workers}, until the next reload`);
  });

  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm-recycle"));
  byId("recycle-all").addEventListener("click", () => {
    dialog.returnValue = "";
    dialog.showModal();
  });
  dialog.addEventListener("close", () => {
    if (dialog.returnValue === "yes") order("workers/recycle", {}, "Recycling all workers");
  });
}

/** @returns {import("./tabs.js").Tab} */
export function workersTab() {
  const table = new WorkerTable();
  listenToPoolControls();
  let knownSize = 0;
  return {
    id: "workers",
    title: "Workers",
    route: "workers",
    show({ poolSize }, /** @type {{workers: PoolWorker[]}} */ { workers }) {
      // Only on a change, or it would undo what is being typed.
      if (poolSize !== knownSize) inputById("pool-size").valueAsNumber = poolSize;
      knownSize = poolSize;
      table.workers = workers;
      table.draw();
    },
  };
}
