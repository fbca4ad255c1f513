// The row of tabs. The address's fragment names the open one, so that it can be bookmarked.
import { byId, element } from "./dom.js";

/**
 * @typedef {object} Tab
 * @property {string} id That of its section in page.html.
 * @property {string} title
 * @property {string} [route] Under /Q/api/; asked only while the tab is open.
 * @property {(overview: import("./api.js").Overview) => boolean} [isOffered] Otherwise always.
 * @property {(overview: import("./api.js").Overview, answer: any) => void} show
 */

export class Tabs {
  /**
   * @param {Tab[]} tabs
   * @param {() => void} onChange
   */
  constructor(tabs, onChange) {
    this.tabs = tabs;
    this.onChange = onChange;
    this.buttons = tabs.map((tab, place) => {
      const id = `${tab.id}-tab`;
      const button = element("button", { id, role: "tab", "aria-controls": tab.id }, tab.title);
      button.hidden = Boolean(tab.isOffered);
      button.addEventListener("click", () => this.choose(place));
      button.addEventListener("keydown", (event) => this.onKey(event, place));
      byId(tab.id).setAttribute("role", "tabpanel");
      byId(tab.id).setAttribute("aria-labelledby", id);
      return button;
    });
    byId("tabs").append(...this.buttons);
    window.addEventListener("hashchange", () => this.choose(this.tabs.indexOf(this.open)));
    this.draw();
  }

  get open() {
    return this.tabs.find((tab) => location.hash === `#/${tab.id}`) || this.tabs[0];
  }

  /** @param {number} place */
  choose(place) {
    window.history.replaceState(null, "", `#/${this.tabs[place].id}`);
    this.draw();
    this.buttons[place].focus();
    this.onChange();
  }

  /**
   * @param {KeyboardEvent} event
   * @param {number} place
   */
  onKey(event, place) {
    const offered = this.buttons.filter((button) => !button.hidden);
    const [own, count] = [offered.indexOf(this.buttons[place]), offered.length];
    /** @type {Record<string, number>} */
    const targets = { ArrowLeft: own - 1, ArrowRight: own + 1, Home: 0, End: count - 1 };
    if (!(event.key in targets) || event.altKey) return;
    event.preventDefault();
    this.choose(this.buttons.indexOf(offered[(targets[event.key] + count) % count]));
  }

  /** @param {import("./api.js").Overview} overview */
  offer(overview) {
    this.tabs.forEach((tab, place) => {
      if (tab.isOffered) this.buttons[place].hidden = tab !== this.open && !tab.isOffered(overview);
    });
  }

  draw() {
    this.tabs.forEach((tab, place) => {
      const isOpen = tab === this.open;
      this.buttons[place].setAttribute("aria-selected", String(isOpen));
      this.buttons[place].tabIndex = isOpen ? 0 : -1;
      byId(tab.id).hidden = !isOpen;
    });
  }
}
