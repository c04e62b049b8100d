// What a dry run or a submission led to, and what has become of that since.

import { heldBy } from "../choice.js";
import { hasToken, inDoubt, messageOf, Refused } from "../client.js";
import { h } from "../dom.js";
import { badge, jobAddress, moment } from "../parts.js";
import { fetchJob, fetchRequest, reasonOf, warningsOf } from "../work.js";

/** @import {Choice} from "../choice.js" */
/** @import {Child} from "../dom.js" */

/**
 * @typedef {object} Outcome
 * @property {Job} [job]
 * @property {Choice} [choice] of the job, or of a dry run
 * @property {SlotRequest} [request] which has no job
 * @property {boolean} [gone] the service no longer has the job or the request
 * @property {unknown} [error]
 * @property {number} [tried] when, for what is not followed
 */

/**
 * @param {Job} job which must be reported even if there turns out to be nothing to light up
 * @returns {Promise<Outcome>}
 */
export const booked = async (job) => ({ job, choice: await heldBy(job).catch(() => undefined) });

/** @type {(request: SlotRequest) => Promise<Outcome>} */
export const requested = async (request) => (request.job ? booked({ ...request.job, warnings: request.job.warnings ?? request.warnings }) : { request });

/**
 * Returns an outcome as it stands now.
 * @param {Outcome} outcome
 * @returns {Promise<Outcome>}
 */
export async function renew(outcome) {
  const { job, request, gone } = outcome;
  if (job && !gone) {
    const fresh = await fetchJob(String(job.id));
    if (!fresh) return { job, gone: true };
    const renewed = { ...fresh, warnings: job.warnings };
    return JSON.stringify(fresh.summary) === JSON.stringify(job.summary) ? { ...outcome, job: renewed } : booked(renewed);
  }
  if (request?.state !== "pending" || gone) return outcome;
  const fresh = await fetchRequest(request.id);
  return fresh ? requested(fresh) : { request, gone: true };
}

/** @type {Record<string, string>} */
const verdicts = {
  busy: "It does not fit now",
  unsatisfiable: "It can never fit this machine",
  gave_up: "The search ran out of steps",
  invalid: "This is not a valid jobspec",
  over_quota: "Its owner's quota leaves no room for it now",
  over_limit: "A limit rules it out",
};

/**
 * @param {string} kind
 * @param {string} word
 * @param {Child[]} title
 */
const headline = (kind, word, ...title) => h("h2", {}, badge(kind, word.replaceAll("_", " ")), " ", ...title);

/** @param {unknown} error */
function refusal(error) {
  const doubt = inDoubt(error) && h("p", { class: "muted" }, "If you were submitting, the job may have been made. To submit the same text again makes no second one.");
  if (!(error instanceof Refused)) return [headline("bad", "failed", messageOf(error)), doubt];
  const { code, detail, explanation, earliest_start: start } = error.problem;
  const verdict = code === "forbidden" && hasToken() ? "This token may not do that" : verdicts[code];
  return [
    headline(code === "busy" ? "reserved" : "bad", code, verdict ?? "The service refused"),
    h("pre", { class: "explanation" }, explanation ?? detail),
    start !== undefined && h("p", {}, "Going by the jobs' end times, it could start ", moment(start), "."),
    doubt,
  ];
}

/**
 * @param {Job | undefined} job which a dry run lacks
 * @param {Choice | undefined} choice
 */
const success = (job, choice) => [
  job
    ? headline(job.status, job.status, h("a", { href: jobAddress(job) }, `Job ${job.id}`), ...(job.status === "reserved" ? [" starts ", moment(job.start)] : [" has its resources"]))
    : headline("good", "dry run", "It fits now. Nothing was booked."),
  choice?.legend(),
  choice?.optimal === false && h("p", { class: "muted" }, "The search ran out of steps, so a better mix of alternatives may exist."),
  ...((job ?? choice)?.warnings ?? []).map((text) => h("p", { class: "explanation" }, `Warning: ${text}`)),
];

/** @param {SlotRequest} request */
function waiting(request) {
  const { id, state, cause, estimated_start: start } = request;
  if (state !== "pending") return [headline("ended", state, `Request ${id} has ended`), h("p", { class: "muted" }, cause)];
  return [
    headline("reserved", "queued", `Request ${id} is waiting`),
    h("p", {}, `${reasonOf(request)}. `, start ? ["It should start ", moment(start), ". "] : [], h("a", { href: "#jobs" }, "See the queue")),
    ...warningsOf(request),
  ];
}

/**
 * @param {Outcome} outcome
 * @returns {Child[] | undefined}
 */
export function describe({ job, choice, request, gone, error }) {
  if (gone) return [headline("ended", "ended", `${job ? `Job ${job.id}` : `Request ${request?.id}`} has ended`)];
  if (job || choice) return success(job, choice);
  if (request) return waiting(request);
  return error ? refusal(error) : undefined;
}
