// Jobs, the queue, and their timeline.

import { call, changed, orNull, send } from "../client.js";
import { confirmCancel } from "../dialogs.js";
import { h, show } from "../dom.js";
import { number, profile } from "../format.js";
import { badge, card, empty, jobAddress, legend, moment, muted, pager, reasonOf, requestPath, row, table } from "../parts.js";
import { timeline } from "./timeline.js";

const pageSize = 50;

/** The request whose explanation is open. Explaining is costly, so there is at most one. */
let explaining = "";

/**
 * @param {string} what
 * @param {string} consequence
 * @param {() => Promise<unknown>} cancel
 */
const cancelButton = (what, consequence, cancel) =>
  h("button", { class: "small danger", "aria-label": `Cancel ${what}`, onclick: () => confirmCancel(what, consequence, cancel) }, "Cancel");

/** @param {string} text */
const clipped = (text) => h("span", { class: "clip", title: text }, text);

/** @param {Job} job */
function jobRow(job) {
  const { id, status, start, end, owner, request, summary, worker_slot: slot } = job;
  const consequence = request ? `Its resources are freed at once, with all else that the request ${request} holds.` : "Its resources are freed at once.";
  return row(`job ${id}`,
    h("a", { href: jobAddress(job), title: slot ? "Show it on its worker" : "Show it on the map" }, String(id)),
    badge(status),
    [clipped(request ?? "–"), owner && muted(`by ${owner}`)],
    clipped(slot?.worker || summary?.nodes || "–"),
    profile(slot?.profile ?? summary?.totals ?? {}),
    moment(start),
    end === null ? muted("no end") : moment(end),
    cancelButton(`job ${id}`, consequence, () => send(`v1/jobs/${id}`, {}, { method: "DELETE" })));
}

/**
 * @param {SlotRequest} request
 * @param {SlotRequest | null} explained
 */
function requestRows(request, explained) {
  const { id, owner, priority, submitted, deadline, estimated_start: start } = request;
  const open = explained?.id === id;
  const toggle = () => {
    explaining = open ? "" : id;
    changed();
  };
  const cancel = () => send(requestPath(id), { cause: "cancelled from the web page" }, { method: "DELETE" });
  const main = row(`request ${id}`,
    [clipped(id), owner && muted(`by ${owner}`)],
    number(priority),
    [`${reasonOf(request)} `, h("button", { class: "small", "aria-expanded": String(open), onclick: toggle }, "Explain")],
    start ? moment(start) : muted("unknown"),
    moment(submitted),
    deadline ? moment(deadline) : muted("–"),
    cancelButton(`request ${id}`, "It loses its place in the queue. If it has just been granted, its resources are freed.", cancel));
  return open ? [main, h("tr", { "data-key": `why ${id}` }, h("td", { colspan: 7 }, h("pre", { class: "explanation" }, explained.explanation)))] : [main];
}

/** @type {View} */
export const jobs = {
  title: "Jobs",
  async load(params) {
    /** @type {[JobList, RequestList, SlotRequest | null]} */
    const [held, queue, explained] = await Promise.all([
      call("v1/jobs", { brief: true, limit: pageSize, after: params.get("jobs") }),
      call("v1/requests", { limit: pageSize, after: params.get("queue") }),
      explaining ? call(requestPath(explaining), { explain: true, brief: true }).catch(orNull) : null,
    ]);
    if (explained && explained.state !== "pending" && explained.id === explaining) explaining = "";
    return (root) => show(root,
      h("h1", {}, "Jobs"),
      held.jobs.length > 0 && card("Timeline", legend(["allocated", "reserved", "overdue", "estimated"]), timeline(held.jobs, queue.requests)),
      card("Queue", muted(`${number(queue.total)} waiting`),
        queue.requests.length > 0
          ? table(["Request", "Priority", "Why it waits", "Estimated start", "Submitted", "Times out", "Action"], queue.requests.flatMap((request) => requestRows(request, explained)))
          : empty(queue.total > 0 ? "Nothing more is waiting" : "Nothing is waiting", "A request that does not fit yet is listed here, with its reason and its estimated start."),
        pager("jobs", params, "queue", queue.next)),
      card("Allocated and reserved", null,
        held.jobs.length > 0
          ? table(["Job", "Status", "Request", "Where", "Holds", "Start", "End", "Action"], held.jobs.map(jobRow))
          : empty(params.has("jobs") ? "No more jobs" : "No job holds anything", h("a", { href: "#submit" }, "Submit a sample"), ", or run ", h("code", {}, "slotwise submit -c4 -t1h"), "."),
        pager("jobs", params, "jobs", held.next)));
  },
};
