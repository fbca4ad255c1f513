// Orders to the server, with a passing message on how each went.
import { describeFailure, post } from "./api.js";
import { byId } from "./dom.js";

const NOTICE_MS = 6000;
let noticeTimer = 0;

/**
 * @param {string} text
 * @param {string} tone
 */
function notify(text, tone) {
  const notice = byId("notice");
  notice.className = tone;
  notice.textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice.replaceChildren(), NOTICE_MS);
}

/**
 * @param {string} route
 * @param {object} body
 * @param {string} ifDone
 */
export async function order(route, body, ifDone) {
  try {
    await post(route, body);
    notify(ifDone, "");
  } catch (error) {
    notify(`That failed: ${describeFailure(error)}`, "bad");
  }
}
