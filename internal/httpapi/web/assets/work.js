// Jobs and requests: how to fetch one, its row in a table, and what can be done to it.

import { mayChange } from "./caller.js";
import { call, changed, orNull, patch, send } from "./client.js";
import { changeButton } from "./dialogs.js";
import { h } from "./dom.js";
import { number, profile, sentence } from "./format.js";
import { address, badge, clipped, jobAddress, moment, muted, row, table } from "./parts.js";

/** @param {string} id */
export const requestPath = (id) => `v1/requests/${encodeURIComponent(id)}`;

/**
 * @param {string} id
 * @returns {Promise<SlotRequest | null>}
 */
export const fetchRequest = (id) => call(requestPath(id), { brief: true }).catch(orNull);

/** @param {string} text */
export const isJobID = (text) => /^0*[1-9]\d{0,17}$/.test(text);

/**
 * @param {string} id which may be any text
 * @returns {Promise<Job | null>}
 */
export const fetchJob = async (id) => (isJobID(id) ? call(`v1/jobs/${id}`, { brief: true }).catch(orNull) : null);

/** @type {Record<string, string>} */
const reasons = {
  no_resources: "Too little is free",
  behind_others: "Earlier requests come first",
  blocked: "Needs what is down, absent or held with no end",
  waiting_for_worker: "A worker is being started for it",
  at_max: "A worker for it would pass the maximum",
  gathering: "More requests of its job may be on their way",
  over_quota: "Its owner's quota leaves no room for it",
  held: "It is held",
};

/** @param {SlotRequest} request */
export const reasonOf = ({ reason }) => reasons[reason] ?? (reason || "Far back in the queue");

/** The reasons that waiting alone does not remove, unless a start is foreseen. */
const lasting = ["blocked", "held", "over_quota", "at_max"];

/** @param {SlotRequest} request one that waits */
export function warningsOf({ warnings = [], deadline, reason, estimated_start: start }) {
  const hopeless = deadline && !start && lasting.includes(reason) ? ["it will time out unless that changes"] : [];
  return [...warnings, ...hopeless].map((text) => h("p", { class: "warn" }, sentence(text)));
}

/** @param {{owner?: string, queue?: string}} item */
export const origin = ({ owner, queue }) => h("span", { class: "muted origin clip" },
  owner && ["by ", h("a", { href: address("jobs", { owner }) }, owner), " "],
  queue && ["in ", h("a", { href: address("jobs", { queue }) }, queue)]);

/**
 * @param {string} what
 * @param {string} consequence
 * @param {() => Promise<unknown>} make
 */
const cancelButton = (what, consequence, make) => changeButton("Cancel", `Cancel ${what}`, () => ({ consequence, yes: "Cancel it", no: "Keep it", danger: true, make }));

/**
 * @param {Job} job
 * @param {Units} units
 */
function jobRow(job, units) {
  const { id, status, reason, preempt_at: preempted, start, end, request, summary, worker_slot: slot } = job;
  const consequence = request ? `Its resources are freed at once, with all else that the request ${request} holds.` : "Its resources are freed at once.";
  return row(`job ${id}`,
    h("a", { href: jobAddress(job), title: slot ? "Show it on its worker" : "Show it on the map" }, String(id)),
    [badge(status), reason && h("p", { class: "warn" }, sentence(reason)), preempted ? h("p", { class: "warn" }, "It is preempted ", moment(preempted), ".") : null],
    [clipped(request ?? "–"), origin(job)],
    clipped(slot?.worker || summary?.nodes || "–"),
    slot ? profile(slot.profile) : profile(summary?.totals ?? {}, units),
    moment(start),
    end === null ? muted("no end") : moment(end),
    mayChange(job) && cancelButton(`job ${id}`, consequence, () => send(`v1/jobs/${id}`, {}, { method: "DELETE" })));
}

/**
 * @param {Job[]} jobs
 * @param {Units} units
 */
export const jobTable = (jobs, units) => table(["Job", "Status", "Request", "Where", "Holds", "Start", "End", "Action"], jobs.map((job) => jobRow(job, units)));

/** @param {SlotRequest} request */
function requestActions({ id, held, priority }) {
  const hold = () => ({
    consequence: held ? "It takes its place in the queue again." : "It stays in the queue, but does not start until it is released.",
    yes: held ? "Release it" : "Hold it",
    make: () => patch(requestPath(id), { held: !held }),
  });
  const reprioritise = () => {
    const input = h("input", { id: "priority", type: "number", step: 1, required: true, value: priority });
    return { consequence: "The higher goes first.", fields: [h("label", {}, "Priority", input)], yes: "Set it", make: () => patch(requestPath(id), { priority: input.valueAsNumber }) };
  };
  const cancel = () => send(requestPath(id), { cause: "cancelled from the web page" }, { method: "DELETE" });
  return h("div", { class: "buttons" },
    changeButton(held ? "Release" : "Hold", `${held ? "Release" : "Hold"} request ${id}`, hold),
    changeButton("Priority", `Change the priority of request ${id}`, reprioritise),
    cancelButton(`request ${id}`, "It loses its place in the queue. If it has just been granted, its resources are freed.", cancel));
}

/** The request whose explanation is open. Explaining is costly, so there is at most one. */
let explaining = "";

/** Fetches the explanation that is open, if any. */
export async function fetchExplained() {
  const id = explaining;
  /** @type {SlotRequest | null} */
  const explained = id ? await call(requestPath(id), { explain: true, brief: true }).catch(orNull) : null;
  if (explained?.state !== "pending" && explaining === id) explaining = "";
  return explained;
}

/**
 * @param {SlotRequest} request
 * @param {SlotRequest | null} explained
 */
function requestRows(request, explained) {
  const { id, priority, submitted, deadline, estimated_start: start } = request;
  const open = explained?.id === id;
  const toggle = () => {
    explaining = open ? "" : id;
    changed();
  };
  const main = row(`request ${id}`,
    [clipped(id), origin(request)],
    number(priority),
    [`${reasonOf(request)} `, h("button", { class: "small", "aria-expanded": String(open), onclick: toggle }, "Explain"), ...warningsOf(request)],
    start ? moment(start) : muted("unknown"),
    moment(submitted),
    deadline ? moment(deadline) : muted("–"),
    mayChange(request) && requestActions(request));
  return open ? [main, h("tr", { class: "sequel", "data-key": `why ${id}` }, h("td", { colspan: 7 }, h("pre", { class: "explanation" }, explained.explanation)))] : [main];
}

/**
 * @param {SlotRequest[]} requests that wait
 * @param {SlotRequest | null} explained
 */
export const requestTable = (requests, explained) =>
  table(["Request", "Priority", "Why it waits", "Estimated start", "Submitted", "Times out", "Action"], requests.flatMap((request) => requestRows(request, explained)));
