// The workers that were replaced, and why.
import { hasSeveralApplications } from "./api.js";
import { byId, setText, showRows } from "./dom.js";
import { formatCount, formatTime } from "./format.js";

/**
 * The server keeps the newest few for each reason, so this names the reasons that have more.
 * @param {import("./api.js").Overview} overview
 */
function describeOmissions({ replacements, replacementTotals }) {
  const parts = Object.entries(replacementTotals).flatMap(([reason, total]) => {
    const shown = replacements.filter((one) => one.reason === reason).length;
    return shown < total ? [`${shown} of ${formatCount(total)} for ${reason}`] : [];
  });
  return parts.length > 0 ? `Only the newest are listed: ${parts.join(", ")}.` : "";
}

/** @type {import("./tabs.js").Tab} */
export const replacementsTab = {
  id: "replacements",
  title: "Replacements",
  show(overview) {
    setText(byId("replacement-count"), describeOmissions(overview));
    const rows = overview.replacements.map((one) =>
      [formatTime(one.time), String(one.pid), String(one.instance), formatCount(one.requests),
        one.reason, ...(hasSeveralApplications(overview) ? [one.application] : []), one.detail]);
    showRows(byId("replacement-rows"), rows, "No worker has been replaced.");
  },
};
