// The round of questions that keeps the open tab fresh, and the login form that interrupts it.
import { describeFailure, get, hasSeveralApplications, needsLogin, Refusal } from "./api.js";
import { applicationsTab } from "./applications_tab.js";
import { cacheTab } from "./cache_tab.js";
import { certificatesTab } from "./certificates_tab.js";
import { clusterTab } from "./cluster_tab.js";
import { connectionsTab } from "./connections_tab.js";
import { byId, inputById, setText } from "./dom.js";
import { formatTime } from "./format.js";
import { SampleHistory } from "./history.js";
import { jobsTab } from "./jobs_tab.js";
import { overviewTab } from "./overview_tab.js";
import { pushTab } from "./push_tab.js";
import { replacementsTab } from "./replacements_tab.js";
import { beginLogin, endLogin, isLoggingOut } from "./session.js";
import { showStatus, statusOf } from "./status.js";
import { Tabs } from "./tabs.js";
import { setUpTheme } from "./theme.js";
import { WorkersTab } from "./workers_tab.js";

/** @typedef {import("./tabs.js").Tab} Tab */

const ROUND_MS = 1000;
const FRESH_MS = 3000;

const past = new SampleHistory();
const workersTab = new WorkersTab();
const tabs = new Tabs([overviewTab(past), applicationsTab(showWorkersOf), workersTab,
  cacheTab(), pushTab(past), clusterTab, connectionsTab, replacementsTab, jobsTab,
  certificatesTab], refresh);
/** @type {Map<Tab, number>} When each tab got the figures that it holds. */
const filledAt = new Map();
let round = 0;
let roundTimer = 0;
let outage = ""; // Why the last round failed.
let whyLocked = ""; // What a 401 would mean now.

/** @param {string} application */
function showWorkersOf(application) {
  workersTab.choose(application);
  tabs.choose(tabs.tabs.indexOf(workersTab));
}

/** @param {boolean} isLocked */
function showLoginForm(isLocked) {
  for (const id of ["tabs", "sections", "logout"]) byId(id).hidden = isLocked;
  byId("login").hidden = !isLocked;
}

/** @param {string} reason */
function askForLogin(reason) {
  past.latest = null;
  outage = "";
  showLoginForm(true);
  showStatus([{ label: "Logged out", tone: "" }]);
  setText(byId("login-error"), reason);
  inputById("token").select();
}

/**
 * @param {Tab} tab
 * @param {{at: number, overview: import("./api.js").Overview}} reading
 * @param {unknown} answer From the tab's own route.
 */
function fill(tab, { at, overview }, answer) {
  tab.show(overview, answer);
  filledAt.set(tab, at);
  byId("sections").classList.remove("stale");
}

/**
 * Greys the tab, and returns a sentence on the age of its figures.
 * @param {Tab} tab
 */
function markStale(tab) {
  byId("sections").classList.add("stale");
  const at = filledAt.get(tab);
  return at ? ` These figures are from ${formatTime(at)}.` : "";
}

/** @param {string} reason */
function showOutage(reason) {
  outage = reason;
  const tab = tabs.open;
  if (past.latest && !tab.route) fill(tab, past.latest, null);
  const text = `No fresh figures: ${reason}.${markStale(tab)} Trying again.`;
  showStatus([{ label: "Unreachable", tone: "bad", text }]);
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

/**
 * @param {Tab} tab
 * @param {() => boolean} isCurrent
 */
async function askServer(tab, isCurrent) {
  const reading = { overview: await get("overview"), at: Date.now() };
  if (!isCurrent()) return;
  clearTimeout(roundTimer);
  outage = "";
  whyLocked = "Your login has lapsed.";
  // A change of tab asks out of turn, and so short an interval would give a ragged rate.
  if (!past.latest || Math.abs(reading.at - past.latest.at) > ROUND_MS / 2) {
    past.add(reading.overview, reading.at);
  }
  const answer = tab.route ? await get(tab.route).catch(keepRefusal) : null;
  if (!isCurrent()) return;
  showLoginForm(false);
  tabs.offer(reading.overview);
  byId("sections").classList.toggle("several", hasSeveralApplications(reading.overview));
  const statuses = statusOf(reading.overview);
  if (answer instanceof Refusal) {
    const text = `${tab.title} cannot be shown: ${answer.message}.${markStale(tab)}`;
    statuses.push({ label: tab.title, tone: "warn", text });
  } else {
    fill(tab, reading, answer);
  }
  showStatus(statuses);
}

async function refresh() {
  const mine = interruptRound();
  if (document.hidden || !byId("login").hidden) return;
  const tab = tabs.open;
  if (outage) showOutage(outage);
  else if (Date.now() - (filledAt.get(tab) || 0) > FRESH_MS) markStale(tab);
  roundTimer = setTimeout(() => showOutage("the server does not answer"), FRESH_MS);
  try {
    await askServer(tab, () => mine === round);
  } catch (error) {
    if (mine !== round) return;
    clearTimeout(roundTimer);
    if (needsLogin(error)) return askForLogin(whyLocked);
    showOutage(describeFailure(error));
  }
  if (mine === round) roundTimer = setTimeout(refresh, ROUND_MS);
}

/** @param {Event} event */
async function logIn(event) {
  event.preventDefault();
  const token = inputById("token");
  try {
    await beginLogin(token.value.trim());
  } catch (error) {
    return askForLogin(`Not logged in: ${describeFailure(error)}.`);
  }
  token.value = "";
  whyLocked = "The token is right, but the login cookie did not come back. Are cookies blocked?";
  showLoginForm(false);
  showStatus([{ label: "Connecting", tone: "" }]);
  tabs.choose(tabs.tabs.indexOf(tabs.open));
}

function logOut() {
  interruptRound();
  endLogin();
  askForLogin("");
}

setUpTheme();
byId("login").addEventListener("submit", logIn);
byId("logout").addEventListener("click", logOut);
document.addEventListener("visibilitychange", refresh);
if (isLoggingOut()) logOut();
else refresh();
