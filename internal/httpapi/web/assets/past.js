// Jobs that have ended.

import { call } from "./client.js";
import { h } from "./dom.js";
import { duration, profile } from "./format.js";
import { paced } from "./live.js";
import { badge, clipped, moment, muted, row, table } from "./parts.js";
import { fetchUnits } from "./units.js";
import { isJobID, origin } from "./work.js";

/** @import {Query} from "./client.js" */

/** The service bounds the work of each page, so one may be empty though more is to come. */
const maxPages = 4;

/**
 * Fetches the latest of what passes a filter.
 * @param {Query} query
 */
export async function fetchPast(query) {
  for (let pages = 1, { after } = query; ; pages++) {
    /** @type {PastList} */
    const page = await call("v1/history", { order: "newest", limit: 50, ...query, after });
    if (page.jobs.length + page.drains.length > 0 || !page.next || pages === maxPages) return page;
    after = page.next;
  }
}

/** @param {number} seconds */
const span = (seconds) => h("span", { class: "nowrap" }, duration(seconds));

/**
 * @param {PastJob} job
 * @param {Units} units
 */
function pastRow(job, units) {
  const { id, request, submitted, start, ended, state, cause, summary, worker } = job;
  return row(`past ${id}`,
    String(id),
    [clipped(request ?? "–"), origin(job)],
    clipped(worker || summary.nodes || "–"),
    profile(summary.totals, worker ? undefined : units),
    start > ended ? muted("–") : span(start - submitted),
    start > ended ? muted("never started") : span(ended - start),
    moment(ended),
    [badge(state === "released" ? "ended" : "bad", state.replace("_", " ")), " ", cause && h("span", { class: "muted prose" }, cause)]);
}

/**
 * @param {PastJob[]} jobs
 * @param {Units} units
 */
export const pastTable = (jobs, units) => table(["Job", "Request", "Where", "Held", "Waited", "Ran", "Ended", "How"], jobs.map((job) => pastRow(job, units)));

const fetchPastJob = paced(fetchPast);

/**
 * Says what became of a job that the service does not hold.
 * @param {string} id which may be any text
 */
export async function fateOf(id) {
  const { jobs = [], next } = isJobID(id) ? await fetchPastJob({ job: id, limit: 1 }) : {};
  if (jobs.length > 0) return h("div", {}, h("p", {}, `Job ${id} has ended.`), pastTable(jobs, await fetchUnits()));
  return h("p", { class: "muted" }, `There is no job ${id}, now or in the ${next ? "recent " : ""}history.`);
}
