// The certificates that the server gets and renews by itself.
import { byId, element, showRows } from "./dom.js";
import { formatCount, formatTime } from "./format.js";

/** @type {Record<string, string>} */
const CERTIFICATE_TONES = {
  pending: "warn",
  valid: "good",
  failing: "failing",
  expired: "failing",
};

/** @type {import("./tabs.js").Tab} */
export const certificatesTab = {
  id: "certificates",
  title: "Certificates",
  isOffered: (overview) => overview.certificates.length > 0,
  show(overview) {
    const rows = overview.certificates.map(({ name, state, expires, nextOrder, failures,
      lastError }) => [name, element("span", { class: `state ${CERTIFICATE_TONES[state]}` }, state),
      expires ? formatTime(expires) : "none yet", formatTime(nextOrder), formatCount(failures),
      lastError || ""]);
    showRows(byId("certificate-rows"), rows, "None. --domain names the hosts that get one.");
  },
};
