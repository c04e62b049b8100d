// The machine, from racks down to cores.

import { heldBy } from "../choice.js";
import { h, show } from "../dom.js";
import { amount, number, plural } from "../format.js";
import { address, badge, jobAddress, muted } from "../parts.js";
import { fateOf } from "../past.js";
import { consumables, fetchMap, flags, freeOf, mapLegend, takenOf, Tiles, usageBar } from "../tiles.js";
import { fetchJob, origin } from "../work.js";
import { downCard, drainButton, fetchDown } from "./drains.js";

/** @import {Choice} from "../choice.js" */

/** @type {{version: string, choice: Choice} | undefined} */
let kept;

/**
 * Returns a job and what it holds. That takes a walk over all its vertices, so it is fetched again only when its summary changes.
 * @param {string} id
 */
async function fetchHeld(id) {
  const job = await fetchJob(id);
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
  const taken = Object.entries(takenOf(usage)).filter(([state, n]) => n > 0 || state !== "draining");
  const attributes = { class: "gauge card", href: tiles.href({ by: usage.type }), "aria-current": usage.type === tiles.measure && "true", "data-key": usage.type };
  return h("a", { ...attributes, title: `Fill the map by ${usage.type}` },
    h("span", { class: "eyebrow" }, usage.type),
    h("span", {}, h("strong", {}, number(freeOf(usage))), " ", muted(`of ${amount(usage.total, usage.unit)} free`)),
    usageBar(usage),
    h("small", { class: "muted" }, taken.map(([state, n]) => `${amount(n, usage.unit)} ${state}`).join(" · ")));
}

/**
 * @param {MachineMap} machine
 * @param {boolean} part whether only some of its children are shown
 */
function facts(machine, part) {
  const inside = machine.usage.filter(({ type }) => type !== machine.type && ["rack", "node", "socket"].includes(type)).sort((a, b) => a.total - b.total);
  return h("p", { class: "muted facts" },
    [part ? `part of a ${machine.type}` : machine.type, ...inside.map(({ type, total }) => plural(total, type))].join(" · "),
    flags(machine),
    Object.entries(machine.properties ?? {}).map(([key, value]) => h("code", {}, value ? `${key}=${value}` : key)));
}

/**
 * @param {MachineMap} machine
 * @param {VertexList | null} down
 */
const actions = (machine, down) => h("div", { class: "buttons" },
  machine.type === "node" && h("a", { href: address("jobs", { node: machine.name }) }, "Its jobs"),
  !down?.vertices.some(({ vertex }) => vertex === machine.vertex) && drainButton(machine));

/** @type {View} */
export const map = {
  title: "Map",
  async load(params) {
    const id = params.get("job");
    const held = id ? await fetchHeld(id) : undefined;
    const fate = id && !held ? await fateOf(id) : undefined;
    const machine = await fetchMap(params, held?.choice);
    const down = await fetchDown(machine, params);
    const tiles = new Tiles("map", params, machine, held?.choice);
    const closed = machine.tiles?.some((tile) => tile.children > 0 && !tile.tiles);
    return (root) => show(root,
      h("div", { class: "title" }, h("h1", {}, tiles.breadcrumbs()), !params.has("count") && actions(machine, down)),
      facts(machine, params.has("count")),
      h("div", { class: "gauges", "data-key": "gauges" }, consumables(machine).map((usage) => gauge(usage, tiles))),
      id && h("section", { class: "card", "data-key": "job" },
        h("div", { class: "card-head" }, h("h2", {}, `Job ${id} `, held && badge(held.job.status)), h("a", { href: tiles.href({ job: null }) }, "Show all")),
        held && h("p", {}, held.job.request && `Request ${held.job.request} `, origin(held.job)),
        held?.job.worker_slot ? h("p", {}, "It is a slot on the worker ", h("a", { href: jobAddress(held.job) }, held.job.worker_slot.worker), ".") : held?.choice.legend(),
        fate),
      down && down.total > 0 && downCard(down),
      h("section", { class: "card", "data-key": "machine" },
        h("div", { class: "card-head" }, mapLegend(), closed && muted(`Filled by ${tiles.measure}. Open a tile to look inside.`)),
        tiles.draw()));
  },
};
