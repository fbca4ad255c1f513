// How the server is: one word in the header, and a sentence above the figures for each trouble.
import { hasSeveralApplications, SILENCE_MS } from "./api.js";
import { byId, element, setChildren, setText } from "./dom.js";
import { formatCount, formatSpan } from "./format.js";

/** @typedef {{label: string, tone: string, text?: string}} Status */

/**
 * The gravest comes first.
 * @param {import("./api.js").Overview} overview
 * @returns {Status[]}
 */
export function statusOf(overview) {
  const { state, stateAgeMs, lastReloadError, phpError, instances } = overview;
  const several = hasSeveralApplications(overview);
  const emptyPools = overview.instancesWithoutWorkers;
  /** @type {Status[]} */
  const found = [];
  const add = (/** @type {string[]} */ ...[label, tone, text]) => found.push({ label, tone, text });
  /** @param {{application: string, name: string, state: string}[]} rows */
  const failing = (rows) => rows.filter((row) => row.state === "failing")
    .map((row) => (several ? `${row.name} of ${row.application}` : row.name)).join(", ");

  if (stateAgeMs >= SILENCE_MS) {
    add("Supervisor stuck", "bad", `The supervisor has been silent for ${
      formatSpan(stateAgeMs / 1000)}, so the state, the memory and the jobs are that old.`);
  }
  if (state === "stopping") {
    add("Stopping", "warn", "The server is stopping, and its health check fails already.");
  } else if (several && overview.applications.failing > 0) {
    add("Application failing", "bad", `Applications that cannot start, and answer 503: ${
      formatCount(overview.applications.failing)}. The Applications tab says why.`);
  } else if (!several && emptyPools > 0) {
    const where = instances > 1 ? ` in ${emptyPools} of ${instances} instances` : "";
    add("PHP is down", "bad", `No PHP worker is ready${where}, so scripts wait or fail.`);
  }
  if (state === "reloading") add("Reloading", "warn");
  if (phpError && !several) {
    add("PHP cannot start", "bad", `A new generation cannot start: ${phpError}`);
  }
  if (lastReloadError) {
    const rest = several ? "what it did not replace goes on" : "the old server goes on";
    add("Reload failed", "bad", `The last reload failed, and ${rest}: ${lastReloadError}`);
  }
  if (overview.cluster && overview.cluster.error) {
    add("Cluster cut off", "bad", `No page is kept, and no message leaves this server, without ${
      overview.cluster.redis}: ${overview.cluster.error}.`);
  }
  const uncertified = overview.certificates.filter((each) => each.failures > 0);
  if (uncertified.length > 0) {
    const [{ name, lastError }, ...others] = uncertified;
    const more = others.length > 0 ? ` and ${formatCount(others.length)} more` : "";
    add("Certificate failing", "bad", `No new certificate for ${name}${more}: ${lastError}`);
  }
  const [jobs, tasks] = [failing(overview.jobs), failing(overview.tasks)];
  if (jobs) add("Job failing", "warn", `Jobs that failed in the last minute: ${jobs}.`);
  if (tasks) add("Task failing", "warn", `Tasks whose last run failed: ${tasks}.`);
  return found.length > 0 ? found : [{ label: "Live", tone: "good" }];
}

/** @param {Status[]} statuses At least one. */
export function showStatus(statuses) {
  setText(byId("link"), statuses[0].label);
  byId("link").className = statuses[0].tone;
  setChildren(byId("trouble"), statuses.flatMap(({ tone, text }) =>
    (text ? [element("p", { class: tone }, text)] : [])));
}
