// Workers, with their slots and task loads.

import { mark } from "../choice.js";
import { call, orNull } from "../client.js";
import { h, show } from "../dom.js";
import { number, plural, profile } from "../format.js";
import { badge, bar, card, empty, muted, pager, row, table } from "../parts.js";

const pageSize = 100;
const maxSquares = 32;
const headings = ["Worker", "State", "Slots", "Task load", "In use"];

/** @type {Record<string, string>} */
const tones = { registered: "good", pending: "reserved" };

/**
 * @param {string} text
 * @param {number} part
 * @param {number} whole
 */
const meter = (text, part, whole) => h("div", { class: "meter" }, bar(whole, { allocated: part }), h("span", {}, text));

/**
 * Slots are cut to size, so the free squares are the default shares that would still fit.
 * @param {SlotWorker} worker
 * @param {number | undefined} chosen the job to letter
 */
function slots({ jobs, total, free, default_slots: shares }, chosen) {
  const fits = Object.entries(total).map(([name, n]) => (n >= shares ? Math.floor((free[name] ?? 0) / Math.floor(n / shares)) : shares));
  const room = Math.min(shares, ...fits);
  return [
    jobs.length + room <= maxSquares && h("div", { class: "squares", "aria-hidden": "true" },
      jobs.map((id) => (id === chosen ? mark(0) : h("i", { class: "swatch allocated", title: `Job ${id}` }))),
      Array.from({ length: room }, () => h("i", { class: "swatch free" }))),
    h("span", { class: "nowrap" }, `${number(jobs.length)} in use, ${number(room)} free`),
  ];
}

/**
 * @param {SlotWorker} worker
 * @param {number} heaviest
 * @param {number} [chosen]
 */
function workerRow(worker, heaviest, chosen) {
  const { id, type, state, blocked, place, total, free, tasks } = worker;
  return row(id,
    [h("strong", { class: "clip", title: id }, id), muted([type, place.rack, place.node].filter(Boolean).join(" · "))],
    [badge(tones[state] ?? "down", state), " ", blocked && badge("bad", "blocked")],
    slots(worker, chosen),
    meter(plural(tasks, "task"), tasks, heaviest),
    Object.entries(total).map(([name, n]) => meter(`${name} ${number(n - (free[name] ?? 0))} of ${number(n)}`, n - (free[name] ?? 0), n)));
}

/**
 * Returns a card with a job and its worker, which need not be on the first page of the list.
 * @param {string} id
 */
async function jobCard(id) {
  /** @type {Job | null} */
  const job = await call(`v1/jobs/${encodeURIComponent(id)}`, { brief: true }).catch(orNull);
  const slot = job?.worker_slot;
  /** @type {SlotWorker | null} */
  const worker = slot ? await call(`v1/workers/${encodeURIComponent(slot.worker)}`).catch(orNull) : null;
  return card(`Job ${id}`, h("a", { href: "#workers" }, "Show all"), slot && worker
    ? [h("ul", { class: "shapes" }, h("li", {}, mark(0), h("span", {}, h("strong", {}, "1 slot"), `: ${profile(slot.profile)}`))), table(headings, [workerRow(worker, Math.max(1, worker.tasks), job.id)])]
    : muted(job ? "It is on no worker." : "It has ended."));
}

/** @type {View} */
export const workers = {
  title: "Workers",
  async load(params) {
    const id = params.get("job");
    if (id) {
      const held = await jobCard(id);
      return (root) => show(root, h("h1", {}, "Workers"), held);
    }
    /** @type {WorkerList} */
    const list = await call("v1/workers", { limit: pageSize, after: params.get("after") });
    const heaviest = Math.max(1, ...list.workers.map(({ tasks }) => tasks));
    return (root) => show(root,
      h("h1", {}, "Workers"),
      card("Slots and loads", muted(plural(list.total, "worker")),
        list.workers.length > 0
          ? table(headings, list.workers.map((worker) => workerRow(worker, heaviest)))
          : empty(list.total > 0 ? "No more workers" : "No worker has registered", "Workers offer the slots that dataflow tasks run in. Start one with ", h("code", {}, "slotwise worker"), "."),
        pager("workers", params, "after", list.next)));
  },
};
