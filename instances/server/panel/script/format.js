// Figures as people read them. Null stands for one that is not known.

const UNKNOWN = "–";
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
/** @type {Intl.DateTimeFormatOptions} */
const ZONED = { timeStyle: "long" }; // The browser's zone need not be the log's.

/** @param {number | null} value */
export function formatCount(value) {
  if (value === null) return UNKNOWN;
  return value < 10 ? String(Number(value.toFixed(1))) : WHOLE.format(value);
}

/** @param {number | null} ms */
export function formatMs(ms) {
  if (ms === null) return UNKNOWN;
  if (ms >= 999.5) return `${ROUGH.format(ms / 1000)} s`;
  return `${ROUGH.format(ms)} ms`;
}

/** @param {number | null} kb */
export function formatKb(kb) {
  if (!kb) return UNKNOWN; // No process takes none, so 0 has not been measured.
  if (kb < 1000) return `${WHOLE.format(kb)} KB`;
  if (kb < 1000 * 1024) return `${ROUGH.format(kb / 1024)} MB`;
  return `${ROUGH.format(kb / 1024 / 1024)} GB`;
}

/** @param {number} seconds */
export function formatSpan(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min` : `${Math.round(seconds)} s`;
}

/** @param {number} unixMs */
export function formatTime(unixMs) {
  const date = new Date(unixMs);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString("en-GB", isToday ? ZONED : { ...ZONED, dateStyle: "short" });
}
