// Jobs, the queue, and their timeline.

import { inFlux, maySubmit } from "../caller.js";
import { call } from "../client.js";
import { h, show } from "../dom.js";
import { recentFailures } from "../live.js";
import { badge, card, clipped, empty, filters, moment, pager, row, table, tally } from "../parts.js";
import { fetchUnits } from "../units.js";
import { fetchExplained, jobTable, origin, requestTable } from "../work.js";
import { fetchWindows, windowsCard } from "./drains.js";
import { timeline } from "./timeline.js";

const pageSize = 50;
const failuresShown = 20;
const jobStatuses = ["allocated", "reserved", "overdue"];
const requestStatuses = ["pending", "held"];

/**
 * Fetches each list, unless the filters rule out all of it.
 * @param {URLSearchParams} params
 * @returns {Promise<[JobList | null, RequestList | null]>}
 */
function fetchLists(params) {
  const { owner, queue, status, node } = Object.fromEntries(params);
  const common = { owner, queue, status, limit: pageSize };
  return Promise.all([
    requestStatuses.includes(status) ? null : call("v1/jobs", { ...common, node, brief: true, after: params.get("jobs") }),
    jobStatuses.includes(status) || node ? null : call("v1/requests", { ...common, after: params.get("requests") }),
  ]);
}

/** @param {URLSearchParams} params */
const isFiltered = (params) => ["owner", "queue", "status", "node"].some((name) => params.has(name));

/**
 * @param {RequestList} list
 * @param {SlotRequest | null} explained
 * @param {URLSearchParams} params
 */
function queueCard({ requests, total, next }, explained, params) {
  const none = isFiltered(params)
    ? empty("Nothing that waits passes these filters")
    : empty("Nothing is waiting", "A request that does not fit yet is listed here, with its reason and its estimated start.");
  return card("Queue", tally(requests.length, total, "waiting"),
    requests.length > 0 ? requestTable(requests, explained) : total > 0 ? empty("Nothing more is waiting") : none,
    pager("jobs", params, "requests", next));
}

/**
 * @param {JobList} list
 * @param {Units} units
 * @param {URLSearchParams} params
 */
function jobsCard({ jobs: page, total, next }, units, params) {
  const none = isFiltered(params)
    ? empty("No job passes these filters")
    : empty("No job holds anything", ...(maySubmit() ? [h("a", { href: "#submit" }, "Submit a sample"), ", or run ", h("code", {}, "slotwise submit -c4 -t1h"), "."] : []));
  return card("Allocated and reserved", tally(page.length, total, total === 1 ? "job" : "jobs"),
    page.length > 0 ? jobTable(page, units) : total > 0 ? empty("No more jobs") : none,
    pager("jobs", params, "jobs", next));
}

/**
 * Returns the recent failures that pass the filters. An event names an owner, but no queue or node.
 * @param {URLSearchParams} params
 */
function failuresFor(params) {
  const { owner, queue, status, node } = Object.fromEntries(params);
  return queue || status || node ? [] : recentFailures().filter((event) => !owner || event.owner === owner);
}

/** @param {ServiceEvent[]} failures */
const failuresCard = (failures) => card("Left the queue without starting", tally(Math.min(failures.length, failuresShown), failures.length, "lately"),
  table(["Request", "State", "When", "Cause"], failures.slice(0, failuresShown).map((event) =>
    row(`failure ${event.id}`, [clipped(event.request ?? ""), origin(event)], badge("bad", event.kind === "request_failed" ? "failed" : "timed out"), moment(event.time), event.cause ?? "–"))));

/** @type {View} */
export const jobs = {
  title: "Jobs",
  async load(params) {
    const [[held, queue], explained, units, windows] = await Promise.all([fetchLists(params), fetchExplained(), fetchUnits(), fetchWindows()]);
    const failures = failuresFor(params);
    return (root) => show(root,
      h("h1", {}, "Jobs"),
      inFlux() && h("p", { class: "muted" }, "Each request is a job of Flux, under its id. Change it with ", h("code", {}, "flux cancel"), " or ", h("code", {}, "flux job urgency"), "."),
      filters("jobs", params, [
        { name: "owner", label: "Owner" },
        { name: "queue", label: "Queue" },
        { name: "node", label: "Node" },
        { name: "status", label: "Status", choices: ["", ...jobStatuses, ...requestStatuses].map((status) => [status, status || "any"]) },
      ]),
      timeline(held?.jobs ?? [], queue?.requests ?? [], windows),
      windows.length > 0 && windowsCard(windows),
      queue && queueCard(queue, explained, params),
      failures.length > 0 && failuresCard(failures),
      held && jobsCard(held, units, params));
  },
};
