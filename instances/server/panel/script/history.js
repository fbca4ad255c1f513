// Turns the server's running totals into figures for each interval.
import { SILENCE_MS } from "./api.js";

/**
 * @typedef {import("./api.js").Histogram} Histogram
 * @typedef {import("./api.js").Overview} Overview
 * @typedef {{at: number, values: Record<string, number | null>}} Sample
 */

export const HISTORY_MS = 300000;
export const GAP_MS = 8000; // Samples further apart say nothing of the time between them.

/**
 * Of what came between two readings. The middle of a bucket is within a twentieth of all that
 * it holds. The first bucket counts as no time at all.
 * @param {Histogram} before
 * @param {Histogram} after
 * @param {number} share
 */
function quantile(before, after, share) {
  const counts = after.counts.map((count, bucket) => count - before.counts[bucket]);
  if (counts.some((count) => count < 0)) return null;
  let rank = share * counts.reduce((sum, count) => sum + count, 0);
  if (rank === 0) return null;
  let low = 0;
  for (const [bucket, high] of after.boundsMs.entries()) {
    if (rank <= counts[bucket]) return bucket === 0 ? 0 : (low + high) / 2;
    rank -= counts[bucket];
    low = high;
  }
  return low;
}

/**
 * @param {Overview} before
 * @param {Overview} after
 * @param {number} ms
 */
function changes(before, after, ms) {
  // A total that falls has started again.
  const rate = (/** @type {number} */ growth) => (growth < 0 ? null : growth * 1000 / ms);
  return {
    rate: rate(after.requests - before.requests),
    clientErrors: rate(after.responses["4xx"] - before.responses["4xx"]),
    serverErrors: rate(after.responses["5xx"] - before.responses["5xx"]),
    p50: quantile(before.latency, after.latency, 0.5),
    p99: quantile(before.latency, after.latency, 0.99),
    waitP99: quantile(before.queueWait, after.queueWait, 0.99),
    ...(before.push && after.push ? {
      published: rate(after.push.published - before.push.published),
      delivered: rate(after.push.delivered - before.push.delivered),
      drops: rate(after.push.drops - before.push.drops),
    } : {}),
  };
}

export class SampleHistory {
  constructor() {
    /** @type {Sample[]} */
    this.samples = [];
    /** @type {{at: number, overview: Overview} | null} */
    this.latest = null;
  }

  /**
   * @param {Overview} overview
   * @param {number} at
   */
  add(overview, at) {
    const { latest } = this;
    const follows = latest !== null && at - latest.at < GAP_MS;
    const isMeasured = overview.stateAgeMs < SILENCE_MS; // By the supervisor.
    const values = {
      pssKb: (isMeasured && overview.memory.pssKb) || null,
      privateKb: (isMeasured && overview.memory.privateKb) || null,
      pending: overview.pending,
      busy: overview.workers.busy,
      subscribers: overview.push ? overview.push.subscribers : null,
      ...(follows ? changes(latest.overview, overview, at - latest.at) : {}),
    };
    this.samples = [...this.samples.filter((old) => at - old.at <= HISTORY_MS), { at, values }];
    this.latest = { at, overview };
  }
}
