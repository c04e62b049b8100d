// Workers, with their slots and task loads.

import { mark } from "../choice.js";
import { call, orNull } from "../client.js";
import { h, show } from "../dom.js";
import { duration, number, plural, profile, sentence } from "../format.js";
import { badge, card, clipped, empty, filters, meter, moment, muted, pager, row, table, tally } from "../parts.js";
import { fateOf } from "../past.js";
import { fetchJob } from "../work.js";

const pageSize = 100;
const maxSquares = 32;
const statuses = ["silent", "blocked", "registered", "pending", "draining"];

/** @type {Record<string, string>} */
const tones = { registered: "good", pending: "reserved" };

/** @param {SlotWorker} worker */
function standing({ state, blocked, drained, silent, silent_s: silence = 0, timeout_s: timeout }) {
  return [
    silent ? badge("bad", `silent for ${duration(silence)}`) : badge(tones[state] ?? "ended", state), " ",
    blocked && badge("bad", "blocked"), " ",
    drained && badge("bad", "node drained"),
    silent && h("p", { class: "muted" }, `It is given up after ${duration(timeout)}.`),
  ];
}

/**
 * Slots are cut to size, so the free squares are the default shares that would still fit.
 * @param {SlotWorker} worker
 * @param {number | undefined} chosen the job to letter
 */
function slots({ state, blocked, drained, jobs, total, free, default_slots: shares }, chosen) {
  const open = state === "registered" && !blocked && !drained;
  const fits = Object.entries(total).map(([name, n]) => (n >= shares ? Math.floor((free[name] ?? 0) / Math.floor(n / shares)) : shares));
  const room = open ? Math.min(shares, ...fits) : 0;
  return [
    jobs.length + room <= maxSquares && h("div", { class: "squares", "aria-hidden": "true" },
      jobs.map((id) => (id === chosen ? mark(0) : h("i", { class: "swatch allocated", title: `Job ${id}` }))),
      Array.from({ length: room }, () => h("i", { class: "swatch free" }))),
    h("span", { class: "nowrap" }, `${number(jobs.length)} in use, ${open ? `${number(room)} free` : "none on offer"}`),
  ];
}

/** @param {SlotWorker | LostWorker} worker */
const identity = ({ id, type, place }) => [h("strong", {}, clipped(id)), muted([type, place.rack, place.node].filter(Boolean).join(" · "))];

/**
 * @param {SlotWorker[]} list
 * @param {number} [chosen] the job to letter
 */
export function workerTable(list, chosen) {
  const heaviest = Math.max(1, ...list.map(({ tasks }) => tasks));
  return table(["Worker", "State", "Slots", "Task load", "In use"], list.map((worker) => {
    const { id, total, free, tasks: load, task_count: tasks = load > 0 ? undefined : 0 } = worker;
    return row(id, identity(worker), standing(worker), slots(worker, chosen),
      meter([tasks !== undefined && plural(tasks, "task"), load !== tasks && `load ${number(load)}`].filter(Boolean).join(", "), load, heaviest),
      Object.entries(total).map(([name, n]) => meter(`${name} ${number(n - (free[name] ?? 0))} of ${number(n)}`, n - (free[name] ?? 0), n)));
  }));
}

/** @param {LostWorker[]} lost */
export const lostCard = (lost) => card("Lost lately", muted(plural(lost.length, "worker")),
  table(["Worker", "State", "When", "Slots lost", "Cause"], lost.map((worker) =>
    row(`lost ${worker.id}`, identity(worker), badge("bad", "lost"), moment(worker.lost_at), number(worker.jobs.length), sentence(worker.cause)))));

/**
 * Returns a card with a job and its worker, which need not be on the first page of the list.
 * @param {string} id
 */
async function jobCard(id) {
  const job = await fetchJob(id);
  const slot = job?.worker_slot;
  /** @type {SlotWorker | null} */
  const worker = slot ? await call(`v1/workers/${encodeURIComponent(slot.worker)}`).catch(orNull) : null;
  return card(`Job ${id}`, h("a", { href: "#workers" }, "Show all"), slot && worker
    ? [h("ul", { class: "shapes" }, h("li", {}, mark(0), h("span", {}, h("strong", {}, "1 slot"), `: ${profile(slot.profile)}`))), workerTable([worker], job.id)]
    : job ? muted("It is on no worker.") : await fateOf(id));
}

/** @type {View} */
export const workers = {
  title: "Workers",
  period: 2000, // silence is no event
  async load(params) {
    const id = params.get("job");
    if (id) {
      const held = await jobCard(id);
      return (root) => show(root, h("h1", {}, "Workers"), held);
    }
    const status = params.get("status");
    /** @type {WorkerList} */
    const { workers: page, total, lost, next } = await call("v1/workers", { status, limit: pageSize, after: params.get("after") });
    /** @type {WorkerList | null} those that may be on another page */
    const silent = !status && page.length < total ? await call("v1/workers", { status: "silent", limit: 20 }) : null;
    const none = status
      ? empty(`No worker is ${status}`)
      : empty(lost ? "No worker is left" : "No worker has registered", "Workers offer the slots that dataflow tasks run in. Start one with ", h("code", {}, "slotwise worker"), ".");
    return (root) => show(root,
      h("h1", {}, "Workers"),
      filters("workers", params, [{ name: "status", label: "Status", choices: ["", ...statuses].map((choice) => [choice, choice || "any"]) }]),
      lost && lostCard(lost),
      silent && silent.total > 0 && card("Silent", tally(silent.workers.length, silent.total, "silent"), workerTable(silent.workers)),
      card("Slots and loads", tally(page.length, total, total === 1 ? "worker" : "workers"),
        page.length > 0 ? workerTable(page) : total > 0 ? empty("No more workers") : none,
        pager("workers", params, "after", next)));
  },
};
