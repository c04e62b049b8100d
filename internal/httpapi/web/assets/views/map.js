// The machine, from racks down to cores.

import { heldBy } from "../choice.js";
import { call, orNull } from "../client.js";
import { h, show } from "../dom.js";
import { amount, number, plural } from "../format.js";
import { badge, jobAddress, legend, muted } from "../parts.js";
import { consumables, fetchMap, statesOf, Tiles, usageBar } from "../tiles.js";

/** @import {Choice} from "../choice.js" */

/** @type {{version: string, choice: Choice} | undefined} */
let kept;

/**
 * Returns a job and what it holds. That takes a walk over all its vertices, so it is fetched again only when its summary changes.
 * @param {string} id
 */
async function fetchJob(id) {
  /** @type {Job | null} */
  const job = await call(`v1/jobs/${encodeURIComponent(id)}`, { brief: true }).catch(orNull);
  if (!job) return undefined;
  const version = JSON.stringify(job);
  if (kept?.version !== version) kept = { version, choice: await heldBy(job) };
  return { job, choice: kept.choice };
}

/**
 * @param {Usage} usage
 * @param {Tiles} tiles
 */
function gauge(usage, tiles) {
  const { free, ...taken } = statesOf(usage);
  const attributes = { class: "gauge card", href: tiles.href({ by: usage.type }), "aria-current": usage.type === tiles.measure && "true", "data-key": usage.type };
  return h("a", { ...attributes, title: `Fill the map by ${usage.type}` },
    h("span", { class: "eyebrow" }, usage.type),
    h("span", {}, h("strong", {}, number(free)), " ", muted(`of ${amount(usage.total, usage.unit)} free`)),
    usageBar(usage),
    h("small", { class: "muted" }, Object.entries(taken).map(([state, n]) => `${number(n)} ${state}`).join(" · ")));
}

/**
 * @param {MachineMap} machine
 * @param {boolean} part whether only some of its children are shown
 */
function facts(machine, part) {
  const inside = machine.usage.filter(({ type }) => type !== machine.type && ["rack", "node", "socket"].includes(type)).sort((a, b) => a.total - b.total);
  return h("p", { class: "muted facts" },
    [part ? `part of a ${machine.type}` : machine.type, ...inside.map(({ type, total, down }) => plural(total, type) + (down > 0 ? ` (${number(down)} down)` : ""))].join(" · "),
    Object.entries(machine.properties ?? {}).map(([key, value]) => h("code", {}, value ? `${key}=${value}` : key)));
}

/** @type {View} */
export const map = {
  title: "Map",
  async load(params) {
    const id = params.get("job");
    const held = id ? await fetchJob(id) : undefined;
    const machine = await fetchMap(params, held?.choice);
    const tiles = new Tiles("map", params, machine, held?.choice);
    const closed = machine.tiles?.some((tile) => tile.children > 0 && !tile.tiles);
    return (root) => show(root,
      h("h1", {}, tiles.breadcrumbs()),
      facts(machine, params.has("count")),
      h("div", { class: "gauges", "data-key": "gauges" }, consumables(machine).map((usage) => gauge(usage, tiles))),
      id && h("section", { class: "card", "data-key": "job" },
        h("div", { class: "card-head" }, h("h2", {}, `Job ${id} `, held ? badge(held.job.status) : muted("has ended")), h("a", { href: tiles.href({ job: null }) }, "Show all")),
        held?.job.worker_slot ? h("p", {}, "It is a slot on the worker ", h("a", { href: jobAddress(held.job) }, held.job.worker_slot.worker), ".") : held?.choice.legend()),
      h("section", { class: "card", "data-key": "machine" },
        h("div", { class: "card-head" }, legend(["free", "allocated", "reserved", "down"]), closed && muted(`Filled by ${tiles.measure}. Open a tile to look inside.`)),
        tiles.draw()));
  },
};
