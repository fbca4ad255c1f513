// A long table of which only the rows in view exist. Each row has one button, and the whole table
// is one stop for the Tab key. A row stays with its item, so the focus does too when the order
// changes.

const ROW_PX = 40; // As in style.css, and the head's height too.
const SPARE_ROWS = 6;

/** @template {{index: number}} Item */
export class VirtualRows {
  /**
   * @param {HTMLElement} scroller
   * @param {HTMLElement} body
   * @param {(item: Item) => HTMLElement} makeRow
   * @param {(row: HTMLElement, item: Item) => void} fillRow
   */
  constructor(scroller, body, makeRow, fillRow) {
    this.scroller = scroller;
    this.body = body;
    this.makeRow = makeRow;
    this.fillRow = fillRow;
    /** @type {Item[]} */
    this.items = [];
    /** @type {Map<number, HTMLElement>} */
    this.rows = new Map();

    scroller.addEventListener("scroll", () => this.draw());
    window.addEventListener("resize", () => this.draw());
    body.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** @param {Item[]} items */
  show(items) {
    this.items = items;
    this.body.style.height = `${items.length * ROW_PX}px`;
    this.scroller.setAttribute("aria-rowcount", String(items.length + 1));
    this.draw();
  }

  /** -1 if the focus is elsewhere. */
  focusedPlace() {
    const found = [...this.rows].find(([, row]) => row.contains(document.activeElement));
    return found ? this.items.findIndex((item) => item.index === found[0]) : -1;
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const page = Math.floor(this.scroller.clientHeight / ROW_PX) - 1;
    /** @type {Record<string, number>} */
    const steps = {
      ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity,
    };
    if (!(event.key in steps)) return;
    event.preventDefault();
    const wanted = this.focusedPlace() + steps[event.key];
    const place = Math.max(0, Math.min(wanted, this.items.length - 1));
    this.draw(place);
    const row = /** @type {HTMLElement} */ (this.rows.get(this.items[place].index));
    row.scrollIntoView({ block: "nearest" });
    row.getElementsByTagName("button")[0].focus();
  }

  /** @param {number} current The place of a row that must exist even out of view, or -1. */
  draw(current = this.focusedPlace()) {
    const { scrollTop, clientHeight } = this.scroller;
    const first = Math.ceil(scrollTop / ROW_PX);
    const end = Math.min(first + Math.ceil(clientHeight / ROW_PX) + SPARE_ROWS, this.items.length);
    const places = new Set(current < 0 ? [] : [current]);
    for (let place = Math.max(first - SPARE_ROWS, 0); place < end; place++) places.add(place);

    const old = this.rows;
    this.rows = new Map();
    for (const place of [...places].sort((a, b) => a - b)) {
      const item = this.items[place];
      const row = old.get(item.index) || this.makeRow(item);
      old.delete(item.index);
      this.rows.set(item.index, row);
      row.style.top = `${place * ROW_PX}px`;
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
