// A long table of which only the rows in view exist. Each row has one button, and the whole table
// is one stop for the Tab key. A row stays with its item, so the focus does too when the order
// changes. When an item goes, the focus passes to the row that takes its place.

const SPARE_ROWS = 6;

/** @template Item */
export class VirtualRows {
  /**
   * @param {HTMLElement} scroller
   * @param {HTMLElement} body
   * @param {(item: Item) => string | number} keyOf
   * @param {(item: Item) => HTMLElement} makeRow
   * @param {(row: HTMLElement, item: Item) => void} fillRow
   */
  constructor(scroller, body, keyOf, makeRow, fillRow) {
    this.scroller = scroller;
    this.body = body;
    this.keyOf = keyOf;
    this.makeRow = makeRow;
    this.fillRow = fillRow;
    /** @type {Item[]} */
    this.items = [];
    /** @type {Map<string | number, HTMLElement>} */
    this.rows = new Map();

    scroller.addEventListener("scroll", () => this.draw());
    window.addEventListener("resize", () => this.draw());
    body.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {Item[]} items */
  show(items) {
    const before = this.focusedPlace();
    this.items = items;
    this.scroller.setAttribute("aria-rowcount", String(items.length + 1));
    if (before < 0 || this.focusedPlace() >= 0) return this.draw();
    const place = Math.min(before, items.length - 1);
    this.draw(place);
    const heir = place < 0 ? this.scroller : this.rowAt(place).getElementsByTagName("button")[0];
    heir.focus({ preventScroll: true });
  }

  /** The head has that height too. */
  get rowPx() {
    return parseFloat(getComputedStyle(this.scroller).getPropertyValue("--row-height"));
  }

  /** @param {number} place Of a row that is drawn. */
  rowAt(place) {
    return /** @type {HTMLElement} */ (this.rows.get(this.keyOf(this.items[place])));
  }

  /** -1 if the focus is elsewhere. */
  focusedPlace() {
    const found = [...this.rows].find(([, row]) => row.contains(document.activeElement));
    return found ? this.items.findIndex((item) => this.keyOf(item) === found[0]) : -1;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const page = Math.floor(this.scroller.clientHeight / this.rowPx) - 1;
    /** @type {Record<string, number>} */
    const steps = {
      ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity,
    };
    // A key that is held down would press each heir to the focus in turn.
    if (event.key === "Enter" && event.repeat) event.preventDefault();
    if (!(event.key in steps)) return;
    event.preventDefault();
    const wanted = this.focusedPlace() + steps[event.key];
    const place = Math.max(0, Math.min(wanted, this.items.length - 1));
    this.draw(place);
    const row = this.rowAt(place);
    row.scrollIntoView({ block: "nearest" });
    row.getElementsByTagName("button")[0].focus();
  }

  /** @param {number} current The place of a row that must exist even out of view, or -1. */
  draw(current = this.focusedPlace()) {
    const { rowPx } = this;
    this.body.style.height = `${this.items.length * rowPx}px`;
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.ceil(scrollTop / rowPx);
    const end = Math.min(first + Math.ceil(clientHeight / rowPx) + SPARE_ROWS, this.items.length);
    const places = new Set(current < 0 ? [] : [current]);
    for (let place = Math.max(first - SPARE_ROWS, 0); place < end; place++) places.add(place);

    const old = this.rows;
    this.rows = new Map();
    for (const place of [...places].sort((a, b) => a - b)) {
      const item = this.items[place];
      const key = this.keyOf(item);
      const row = old.get(key) || this.makeRow(item);
      old.delete(key);
      this.rows.set(key, row);
      row.style.top = `${place * rowPx}px`;
      row.setAttribute("aria-rowindex", String(place + 2));
      const isTabStop = place === (current < 0 ? first : current);
      row.getElementsByTagName("button")[0].tabIndex = isTabStop ? 0 : -1;
      this.fillRow(row, item);
    }
    for (const row of old.values()) row.remove();
    this.arrange();
  }

  /** Puts the rows in reading order. The focused one is never moved, as it would lose the focus. */
  arrange() {
    let next = this.body.firstElementChild;
    for (const row of this.rows.values()) {
      if (row === next || row.contains(document.activeElement)) next = row.nextElementSibling;
      else this.body.insertBefore(row, next);
    }
  }
}
