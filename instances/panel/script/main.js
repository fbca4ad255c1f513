// The login, the theme, and the round of questions that keeps the open tab fresh.
import { describeFailure, get, needsLogin, post, Refusal } from "./api.js";
import { connectionsTab } from "./connections_tab.js";
import { byId, inputById, setText } from "./dom.js";
import { formatTime } from "./format.js";
import { SampleHistory } from "./history.js";
import { jobsTab } from "./jobs_tab.js";
import { order } from "./notice.js";
import { overviewTab } from "./overview_tab.js";
import { replacementsTab } from "./replacements_tab.js";
import { Tabs } from "./tabs.js";
import { workersTab } from "./workers_tab.js";

const ROUND_MS = 1000;
const LINK_TEXTS = { live: "Live", unreachable: "Unreachable", locked: "Logged out" };

const past = new SampleHistory();
const tabs = new Tabs(
  [overviewTab(past), workersTab(), connectionsTab, replacementsTab, jobsTab], refresh);
let round = 0;
let roundTimer = 0;
let whyLocked = ""; // What a 401 would mean now.

/**
 * @param {keyof LINK_TEXTS} link
 * @param {string} trouble
 */
function showLink(link, trouble = "") {
  document.body.className = link;
  setText(byId("link"), LINK_TEXTS[link]);
  setText(byId("trouble"), trouble);
  byId("trouble").hidden = !trouble;
  if (link === "unreachable") return;
  for (const id of ["tabs", "sections", "logout"]) byId(id).hidden = link === "locked";
  byId("login").hidden = link !== "locked";
}

/** @param {string} reason */
function askForLogin(reason) {
  past.latest = null;
  showLink("locked");
  setText(byId("login-error"), reason);
  inputById("token").select();
}

/** @param {unknown} error */
function showUnreachable(error) {
  const age = past.latest ? ` These figures are from ${formatTime(past.latest.at)}.` : "";
  showLink("unreachable", `No fresh figures: ${describeFailure(error)}.${age} Trying again.`);
}

/** Gives up the round in progress, and returns the number of the next. */
function interruptRound() {
  clearTimeout(roundTimer);
  return ++round;
}

/**
 * One tab's figures may be refused while the site is well.
 * @param {unknown} error
 */
function keepRefusal(error) {
  if (error instanceof Refusal && !needsLogin(error)) return error;
  throw error;
}

async function refresh() {
  const mine = interruptRound();
  if (document.hidden || !byId("login").hidden) return;
  const tab = tabs.open;
  try {
    const overview = await get("overview");
    const at = Date.now();
    const answer = tab.route ? await get(tab.route).catch(keepRefusal) : null;
    if (mine !== round) return;
    whyLocked = "Your login has lapsed.";
    // A change of tab asks out of turn, and so short an interval would give a ragged rate.
    if (!past.latest || Math.abs(at - past.latest.at) > ROUND_MS / 2) past.add(overview, at);
    if (answer instanceof Refusal) {
      showLink("live", `${tab.title} cannot be shown: ${answer.message}.`);
    } else {
      showLink("live");
      tab.show(overview, answer);
    }
  } catch (error) {
    if (mine !== round) return;
    if (needsLogin(error)) return askForLogin(whyLocked);
    showUnreachable(error);
  }
  roundTimer = setTimeout(refresh, ROUND_MS);
}

/** @param {Event} event */
async function logIn(event) {
  event.preventDefault();
  const token = inputById("token");
  try {
    await post("login", { token: token.value.trim() });
  } catch (error) {
    return askForLogin(`Not logged in: ${describeFailure(error)}.`);
  }
  token.value = "";
  whyLocked = "The token is right, but the login cookie did not come back. Are cookies blocked?";
  showLink("live");
  tabs.choose(tabs.tabs.indexOf(tabs.open));
}

async function logOut() {
  interruptRound();
  await order("logout", {}, "Logged out");
  whyLocked = "";
  refresh();
}

/** The system's, until the button is pressed. */
function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () =>
    (localStorage.getItem("velocity-theme") || (system.matches ? "dark" : "light")) === "dark";
  const apply = () => {
    document.documentElement.classList.toggle("dark", isDark());
    byId("theme").setAttribute("aria-pressed", String(isDark()));
  };
  byId("theme").addEventListener("click", () => {
    localStorage.setItem("velocity-theme", isDark() ? "light" : "dark");
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}

setUpTheme();
byId("login").addEventListener("submit", logIn);
byId("logout").addEventListener("click", logOut);
document.addEventListener("visibilitychange", refresh);
refresh();
