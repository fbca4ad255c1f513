// A card with a line chart. The pointer and the arrow keys pick the moment that its figures show.
import { element, setText } from "./dom.js";
import { formatTime } from "./format.js";
import { GAP_MS } from "./history.js";

/**
 * @typedef {import("./history.js").Sample} Sample
 * @typedef {(value: number | null) => string} Format
 * @typedef {object} Series
 * @property {string} key Among a sample's values.
 * @property {string} label
 * @property {string} tone
 * @property {Format} [format] For one in another unit, which is listed and not drawn.
 */

const SHORTEST_SPAN_MS = 30000;

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/**
 * @param {Sample | undefined} sample
 * @param {string} key
 */
function valueIn(sample, key) {
  return sample && key in sample.values ? sample.values[key] : null;
}

/**
 * A round figure that is no less than `peak`, and whose half is round too.
 * @param {number} peak
 * @param {number} base From one unit to the next, such as 1024.
 */
function axisTop(peak, base) {
  const least = Math.max(peak, 2);
  const unit = base ** Math.floor(Math.log(least) / Math.log(base));
  const decade = unit * 10 ** Math.floor(Math.log10(least / unit));
  return decade * ([1, 2, 4, 6, 8].find((step) => step * decade >= least) || 10);
}

/**
 * The stretches of samples that have a value, and no gap between them.
 * @param {Sample[]} samples
 * @param {string} key
 */
function stretches(samples, key) {
  /** @type {Sample[][]} */
  const found = [];
  samples.forEach((sample, place) => {
    if (valueIn(sample, key) === null) return;
    const before = samples[place - 1];
    if (valueIn(before, key) === null || sample.at - before.at >= GAP_MS) found.push([]);
    found[found.length - 1].push(sample);
  });
  return found;
}

export class Chart {
  /** @param {{title: string, format: Format, base?: number, series: Series[]}} description */
  constructor({ title, format, base = 1000, series }) {
    this.format = format;
    this.base = base;
    /** @type {Sample[]} */
    this.samples = [];
    /** @type {Sample | undefined} */
    this.picked = undefined;
    this.spanMs = SHORTEST_SPAN_MS;

    this.series = series.map((one) => ({
      ...one,
      figure: element("dd"),
      line: shape("path", { class: `line ${one.tone}` }),
    }));
    this.drawn = this.series.filter((one) => !one.format);
    this.area = shape("path", { class: `area ${series[0].tone}` });
    this.cursor = shape("path", { class: "cursor" });
    const svg = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" });
    svg.append(shape("path", { class: "grid", d: "M0 0h100M0 50h100M0 100h100" }), this.area,
      ...this.drawn.map((one) => one.line).reverse(), this.cursor);

    const label = (/** @type {string} */ place) => element("span", { class: place });
    this.labels = {
      top: label("top"), middle: label("middle"), from: label("from"), until: label("until"),
    };
    const plot = element("div",
      { class: "plot", role: "img", tabindex: "0", "aria-label": `Chart: ${title}` },
      svg, ...Object.values(this.labels));
    this.headline = element("div", { class: "headline" });
    const legend = element("dl", { class: "legend" }, ...this.series.map((one) =>
      element("div", { class: one.tone }, element("dt", {}, one.label), one.figure)));
    this.card = element("div", { class: "card chart" },
      element("h2", {}, title), this.headline, legend, plot);
    this.listen(plot);
  }

  /** @param {HTMLElement} plot */
  listen(plot) {
    plot.addEventListener("pointermove", (event) => {
      const x = 100 * (event.clientX - plot.getBoundingClientRect().left) / plot.clientWidth;
      this.pick(this.samples.find((sample) => this.xOf(sample) >= x));
    });
    plot.addEventListener("keydown", (event) => {
      const place = this.picked ? this.samples.indexOf(this.picked) : this.samples.length - 1;
      if (event.key === "ArrowLeft") this.pick(this.samples[Math.max(place - 1, 0)]);
      if (event.key === "ArrowRight") this.pick(this.samples[place + 1]);
    });
    plot.addEventListener("pointerleave", () => this.pick(undefined));
    plot.addEventListener("blur", () => this.pick(undefined));
  }

  get newest() {
    return this.samples[this.samples.length - 1];
  }

  /** @param {Sample} sample */
  xOf(sample) {
    return 100 - 100 * (this.newest.at - sample.at) / this.spanMs;
  }

  /** @param {Sample | undefined} sample Without one, the newest. */
  pick(sample) {
    this.picked = sample;
    const shown = sample || this.newest;
    for (const { key, figure, format = this.format } of this.series) {
      setText(figure, format(valueIn(shown, key)));
    }
    setText(this.headline, this.format(valueIn(shown, this.series[0].key)));
    setText(this.labels.until, shown ? formatTime(shown.at) : "");
    this.cursor.setAttribute("d", sample ? `M${this.xOf(sample)} 0v100` : "");
  }

  /** @param {Sample[]} samples At least one. */
  show(samples) {
    this.samples = samples;
    this.spanMs = Math.max(SHORTEST_SPAN_MS, this.newest.at - samples[0].at);
    const values = this.drawn.flatMap(({ key }) => samples.map((one) => valueIn(one, key) || 0));
    const top = axisTop(Math.max(...values), this.base);

    for (const { key, line } of this.drawn) {
      const point = (/** @type {Sample} */ one) =>
        `${this.xOf(one).toFixed(2)} ${(100 - 100 * Number(one.values[key]) / top).toFixed(2)}`;
      const runs = stretches(samples, key);
      // The empty step makes a lone sample a dot.
      const paths = runs.map((run) => `M${run.map(point).join("L")}h0`);
      const isFirst = key === this.series[0].key;
      // A red line along the axis would look like errors.
      const isShown = isFirst || samples.some((one) => valueIn(one, key));
      line.setAttribute("d", isShown ? paths.join("") : "");
      if (!isFirst) continue;
      this.area.setAttribute("d",
        paths.map((path, place) => `${path}V100H${this.xOf(runs[place][0])}z`).join(""));
    }
    setText(this.labels.top, this.format(top));
    setText(this.labels.middle, this.format(top / 2));
    setText(this.labels.from, formatTime(this.newest.at - this.spanMs));
    this.pick(samples.find((sample) => sample === this.picked));
  }
}
