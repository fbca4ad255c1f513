// The workers that were replaced, and why.
import { byId, showRows } from "./dom.js";
import { formatCount, formatTime } from "./format.js";

/** @type {import("./tabs.js").Tab} */
export const replacementsTab = {
  id: "replacements",
  title: "Replacements",
  show({ replacements }) {
    const rows = replacements.map(({ time, pid, instance, requests, reason, detail }) =>
      [formatTime(time), String(pid), String(instance), formatCount(requests), reason, detail]);
    showRows(byId("replacement-rows"), rows, "No worker has been replaced.");
  },
};
