// Everything that goes by one name or number.

import { call, orNull } from "../client.js";
import { h, show } from "../dom.js";
import { number, plural } from "../format.js";
import { paced } from "../live.js";
import { address, badge, card, clipped, empty, muted, row, table, tally } from "../parts.js";
import { fateOf, fetchPast, pastTable } from "../past.js";
import { fetchUnits } from "../units.js";
import { fetchExplained, fetchJob, fetchRequest, jobTable, requestTable } from "../work.js";
import { outageBadge } from "./drains.js";
import { lostCard, workerTable } from "./workers.js";

const fetchPastOfRequest = paced(fetchPast);
const fetchPastOfOwner = paced(fetchPast);

/** @param {string} text */
async function findJob(text) {
  const job = await fetchJob(text);
  if (job) return card("Job", null, jobTable([job], await fetchUnits()));
  return /^\d+$/.test(text) && card("Job", null, await fateOf(text));
}

/** @param {string} text */
async function findRequest(text) {
  const exact = await fetchRequest(text);
  const id = exact ? text : text.replace(/^ƒ/, "f"); // Flux shows its ids with the one, and sends them with the other
  const request = id === text ? exact : await fetchRequest(id);
  if (request?.state === "pending") return card("Request", null, requestTable([request], await fetchExplained()));
  if (request?.job) return card("Request", badge("good", request.state), jobTable(request.jobs?.slice(0, 50) ?? [request.job], await fetchUnits()));
  const { jobs } = await fetchPastOfRequest({ request: id });
  return (request !== null || jobs.length > 0) && card("Request", request && badge("ended", request.state.replace("_", " ")),
    h("p", {}, `Request ${id} has ended. `, muted(request?.cause ?? "")), jobs.length > 0 && pastTable(jobs, await fetchUnits()));
}

/** @param {string} owner */
async function findOwner(owner) {
  /** @type {[JobList, RequestList]} */
  const [held, queue] = await Promise.all([call("v1/jobs", { owner, limit: 1, brief: true }), call("v1/requests", { owner, limit: 1 })]);
  const known = held.total + queue.total > 0 || (await fetchPastOfOwner({ owner, limit: 1 })).jobs.length > 0;
  return known && card("Owner", h("a", { href: address("history", { owner }) }, "History"),
    h("p", {}, h("a", { href: address("jobs", { owner }) }, owner), ` has ${plural(held.total, "job")}, and ${number(queue.total)} waiting.`));
}

/** @param {string} text */
async function findWorker(text) {
  /** @type {SlotWorker | null} */
  const worker = await call(`v1/workers/${encodeURIComponent(text)}`).catch(orNull);
  if (worker) return card("Worker", null, workerTable([worker]));
  /** @type {WorkerList} */
  const { lost = [] } = await call("v1/workers", { limit: 1 });
  const named = lost.filter(({ id }) => id === text);
  return named.length > 0 && lostCard(named);
}

/** @param {string} name */
async function findVertices(name) {
  /** @type {VertexList} */
  const { vertices, total } = await call("v1/map/search", { name, limit: 20 });
  return total > 0 && card("In the machine", tally(vertices.length, total, "found"),
    table(["Name", "State", "Type", "Path", "Jobs"], vertices.map((found) =>
      row(`vertex ${found.vertex}`, h("a", { href: address("map", { vertex: found.vertex }) }, clipped(found.name)),
        "draining" in found && [outageBadge(found), " ", h("span", { class: "prose" }, found.reason)],
        found.type,
        h("span", { class: "prose" }, found.path),
        found.type === "node" ? h("a", { href: address("jobs", { node: found.name }) }, "Its jobs") : muted("–")))));
}

/** @type {View} */
export const search = {
  title: "Search",
  async load(params) {
    const text = params.get("q") ?? "";
    // A browser takes these for steps in a path, so they can be no id.
    const finders = [".", ".."].includes(text) ? [findOwner] : [findJob, findRequest, findOwner, findWorker, findVertices];
    const cards = text ? await Promise.all(finders.map((finder) => finder(text))) : [];
    return (root) => show(root,
      h("h1", {}, `Search for “${text}”`),
      cards.some(Boolean) ? cards : h("section", { class: "card" },
        empty("Nothing goes by that name", "Give the start of a node's name, a path, a job's number, or the whole name of a request, owner or worker.")));
  },
};
