// Orders to the server, with a question before a grave one and a passing message on how it went.
import { describeFailure, post, Refusal } from "./api.js";
import { byId, setText } from "./dom.js";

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
 * @param {string} [ifGone] For an order whose object no longer exists.
 * @returns {Promise<boolean>} Whether it needs no second try.
 */
export async function order(route, body, ifDone, ifGone) {
  try {
    await post(route, body);
    notify(ifDone, "");
    return true;
  } catch (error) {
    if (ifGone && error instanceof Refusal && error.status === 410) {
      notify(ifGone, "");
      return true;
    }
    notify(`That failed: ${describeFailure(error)}`, "bad");
    return false;
  }
}

/**
 * @param {string} question
 * @param {string} consequence
 * @param {string} action
 * @returns {Promise<boolean>}
 */
export function isConfirmed(question, consequence, action) {
  const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
  setText(byId("confirm-title"), question);
  setText(byId("confirm-text"), consequence);
  setText(byId("confirm-yes"), action);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}
