// Calls to the server, and the shapes of its answers.

/**
 * @typedef {{boundsMs: number[], counts: number[], sumMs: number}} Histogram
 * @typedef {{time: number, pid: number, instance: number, requests: number, reason: string,
 *   application: string, detail: string}} Replacement
 * @typedef {{time: number, code: number, signal: number}} Exit
 * @typedef {{name: string, state: string, running: number, count: number, restarts: number,
 *   failures: number, lastExit: Exit | null, application: string}} Job
 * @typedef {{name: string, state: string, running: number, runs: number, failures: number,
 *   timeouts: number, skipped: number, lastExit: Exit | null, nextRun: number | null,
 *   application: string}} Task
 * @typedef {{name: string, state: string, expires: number | null, nextOrder: number,
 *   failures: number, lastError: string | null}} Certificate
 * @typedef {{subscribers: number, published: number, delivered: number, drops: number}} PushFigures
 * @typedef {{state: string, redis: string, name: string, error: string | null,
 *   otherServers: number, connections: number, sent: number, received: number, dropped: number,
 *   queuedBytes: number}} Cluster
 * @typedef {{version: string, mode: string, root: string, generation: number,
 *   uptimeSeconds: number, instances: number, poolSize: number,
 *   state: string, stateAgeMs: number, lastReloadError: string | null, phpError: string | null,
 *   instancesWithoutWorkers: number, replacementTotals: Record<string, number>,
 *   workers: {busy: number, idle: number, starting: number, draining: number}, pending: number,
 *   connections: number, closeWait: number, source: string, requests: number,
 *   responses: Record<string, number>, latency: Histogram, queueWait: Histogram,
 *   memory: {pssKb: number, privateKb: number, pageTablesKb: number, serverPssKb: number},
 *   applications: {total: number, awake: number, failing: number}, hasCache: boolean,
 *   certificates: Certificate[], cluster: Cluster | null,
 *   push: (PushFigures & {applications: (PushFigures & {name: string})[]}) | null,
 *   replacements: Replacement[], jobs: Job[], tasks: Task[]}} Overview
 * @typedef {{index: number | null, instance: number, pid: number, busy: boolean, state: string,
 *   uri: string, elapsedMs: number, requests: number, pssKb: number | null,
 *   privateKb: number | null, application: string}} PoolWorker
 * @typedef {{name: string, state: string, root: string | null, user: string | null,
 *   phpVersion: string | null, lastError: string | null, poolSize: number, pending: number,
 *   workers: {busy: number}, requests: number, latencySumMs: number,
 *   responses: Record<string, number>, memory: {pssKb: number}}} Application
 * @typedef {{hits: number, staleHits: number, misses: number, bypasses: number, pages: number,
 *   bytes: number, evictions: number, purges: Record<string, number>,
 *   applications: string[]}} CacheFigures
 * @typedef {{source: string, open: number, closeWait: number,
 *   closeWaitHolders: {pid: number, role: string, count: number}[]}} Connections
 */

const PATIENCE_MS = 7000; // An instance gives up on the supervisor after 5 s, and says so.
export const SILENCE_MS = 4000; // The supervisor reports once a second.

/** @param {Overview} overview */
export function hasSeveralApplications(overview) {
  return overview.applications.total > 1;
}

/** The server has answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} reason
   */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

/** @param {unknown} error */
export function needsLogin(error) {
  return error instanceof Refusal && error.status === 401;
}

/** @param {unknown} error */
export function describeFailure(error) {
  return error instanceof Refusal ? error.message : "the server does not answer";
}

/**
 * @param {string} route
 * @param {RequestInit} options
 */
async function call(route, options) {
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE_MS);
  const { signal } = patience;
  // Relative, so that a proxy may put a prefix before /Q/.
  const response = await fetch(`api/${route}`, { ...options, cache: "no-store", signal });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.error || `the answer has status ${response.status}`);
}

/** @param {string} route */
export async function get(route) {
  return (await call(route, {})).json();
}

/**
 * @param {string} route
 * @param {object} body
 */
export async function post(route, body) {
  const headers = { "Content-Type": "application/json" };
  await call(route, { method: "POST", headers, body: JSON.stringify(body) });
}
