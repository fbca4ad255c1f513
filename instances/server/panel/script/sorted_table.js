// A long table with a filter, sortable columns and one button in each row.
import { byId, element, inputById, setText } from "./dom.js";
import { formatCount } from "./format.js";
import { VirtualRows } from "./virtual_rows.js";

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {string} classes "wide" and "medium" ones are left out on smaller screens.
 * @property {(item: Item) => string | number | null} value
 * @property {(value: any) => string} [format] For an amount, which sorts largest first.
 */

/**
 * @template Item
 * @typedef {object} TableParts
 * @property {string} noun The page has NOUN-table, NOUN-head, NOUN-rows and NOUN-count.
 * @property {string} filterId
 * @property {Column<Item>[]} columns
 * @property {(item: Item) => string | number} keyOf
 * @property {(item: Item) => string} wordsOf What the filter searches.
 * @property {(item: Item) => HTMLElement} makeButton
 * @property {(row: HTMLElement, item: Item) => void} markRow After its cells are filled.
 */

/** @template Item */
export class SortedTable {
  /** @param {TableParts<Item>} parts */
  constructor(parts) {
    const { noun, columns } = parts;
    this.parts = parts;
    /** @type {Item[]} */
    this.items = [];
    this.sorted = columns[0];
    this.descends = false;
    this.rows = new VirtualRows(byId(`${noun}-table`), byId(`${noun}-rows`), parts.keyOf,
      (item) => this.makeRow(item), (row, item) => this.fillRow(row, item));
    this.heads = columns.map((column) => {
      const button = element("button", { class: "quiet" }, column.title);
      button.addEventListener("click", () => this.sortBy(column));
      return element("div", { role: "columnheader", class: column.classes }, button);
    });
    byId(`${noun}-head`).append(...this.heads,
      element("div", { role: "columnheader", "aria-label": "Action" }));
    byId(parts.filterId).addEventListener("input", () => this.drawFromTop());
  }

  /** @param {Item[]} items */
  show(items) {
    this.items = items;
    this.draw();
  }

  /** @param {Item} item */
  makeRow(item) {
    const { columns, makeButton } = this.parts;
    return element("div", { role: "row" },
      ...columns.map((column) => element("div", { role: "cell", class: column.classes })),
      element("div", { role: "cell", class: "action" }, makeButton(item)));
  }

  /**
   * @param {HTMLElement} row
   * @param {Item} item
   */
  fillRow(row, item) {
    this.parts.columns.forEach(({ title, value, format = String }, place) => {
      const cell = row.children[place];
      const figure = value(item);
      const text = figure === null && format === String ? "" : format(figure);
      setText(cell, text);
      if (title === "State") cell.className = `state ${text}`;
      if (cell.matches(".url, .text")) cell.setAttribute("title", text);
    });
    this.parts.markRow(row, item);
  }

  /** @param {Column<Item>} column */
  sortBy(column) {
    this.descends = column === this.sorted ? !this.descends : Boolean(column.format);
    this.sorted = column;
    this.drawFromTop();
  }

  drawFromTop() {
    byId(`${this.parts.noun}-table`).scrollTop = 0;
    this.draw();
  }

  /**
   * What is blank comes last in both directions.
   * @param {Item} one
   * @param {Item} other
   */
  compare(one, other) {
    const [a, b] = [this.sorted.value(one), this.sorted.value(other)];
    if (a === b) return this.parts.keyOf(one) < this.parts.keyOf(other) ? -1 : 1;
    if (a === null || a === "") return 1;
    if (b === null || b === "") return -1;
    return (a < b) === this.descends ? 1 : -1;
  }

  draw() {
    const { noun, filterId, columns, wordsOf } = this.parts;
    const words = inputById(filterId).value.toLowerCase().split(" ").filter(Boolean);
    const shown = this.items.filter((item) =>
      words.every((word) => wordsOf(item).toLowerCase().includes(word)));
    this.rows.show(shown.sort((one, other) => this.compare(one, other)));

    const total = this.items.length;
    const all = `${formatCount(total)} ${noun}${total === 1 ? "" : "s"}`;
    setText(byId(`${noun}-count`), words.length ? `${formatCount(shown.length)} of ${all}` : all);
    this.heads.forEach((head, place) => {
      if (columns[place] !== this.sorted) head.removeAttribute("aria-sort");
      else head.setAttribute("aria-sort", this.descends ? "descending" : "ascending");
    });
  }
}
