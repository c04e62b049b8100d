// Draws an answer of /v1/map.

import { mark } from "./choice.js";
import { call, orNull } from "./client.js";
import { h } from "./dom.js";
import { amount, number, percent } from "./format.js";
import { address, bar, legend } from "./parts.js";

/** @import {Choice} from "./choice.js" */

// These hold other resources. One counts as allocated only when a job takes it whole, so its
// "free" says little.
const containers = new Set(["cluster", "rack", "chassis", "node", "socket", "numanode", "group", "cache"]);

/** How many tiles can be taken in at a glance. */
const glance = 24;

/**
 * Returns the usage of the types that jobs consume, cores first.
 * @template {{type: string}} T
 * @param {{usage: T[]}} tile
 */
export function consumables(tile) {
  const found = tile.usage.filter(({ type }) => !containers.has(type));
  return (found.length > 0 ? found : tile.usage).toSorted((a, b) => Number(b.type === "core") - Number(a.type === "core"));
}

/** @param {Usage} usage */
export const takenOf = ({ allocated, reserved, draining, down }) => ({ allocated: allocated - draining, reserved, draining, down });

/** @param {Usage} usage */
export const freeOf = ({ total, allocated, reserved, down }) => total - allocated - reserved - down;

/** @param {Usage} usage */
export const usageBar = (usage) => bar(usage.total, takenOf(usage));

export const mapLegend = () => legend(["free", "allocated", "reserved", "draining", "down"]);

/**
 * Says that a tile is draining or down, or else how many of its nodes are, or else how much of another type.
 * @param {Tile} tile
 */
function outages({ type, bin, usage: all, draining_nodes: drainingNodes = 0 }) {
  const troubled = all.filter(({ down, draining }) => down + draining > 0);
  const nodes = troubled.find((usage) => usage.type === "node");
  const itself = !bin && troubled.some((usage) => usage.type === type && usage.total === 1);
  if (itself && (!nodes || type === "node")) return [troubled.some(({ draining }) => draining > 0) ? "draining" : "down"];
  const usage = nodes ?? consumables({ usage: troubled }).at(0);
  if (!usage) return [];
  const draining = nodes ? drainingNodes : usage.draining;
  return Object.entries({ draining, down: usage.down + usage.draining - draining })
    .filter(([, n]) => n > 0)
    .map(([state, n]) => `${nodes ? "" : `${usage.type}: `}${amount(n, usage.unit)} ${state}`);
}

/** @param {Tile} tile */
export const flags = (tile) => outages(tile).map((text) => h("b", { class: "flag" }, text));

/** @param {Usage} usage */
const describe = (usage) =>
  `${usage.type}: ${Object.entries({ free: freeOf(usage), ...takenOf(usage) }).filter(([, n]) => n > 0).map(([state, n]) => `${amount(n, usage.unit)} ${state}`).join(", ")}`;

/** @param {Usage} usage */
const caption = (usage) => `${percent(freeOf(usage), usage.total)} free`;

/**
 * Fetches the part of the machine that an address names, or the whole if that part has gone.
 * @param {URLSearchParams} params
 * @param {Choice | undefined} choice
 * @returns {Promise<MachineMap>}
 */
export async function fetchMap(params, choice) {
  const binned = choice !== undefined;
  /** @type {MachineMap | null} */
  const part = await call("v1/map", { vertex: params.get("vertex"), from: params.get("from"), count: params.get("count"), binned }).catch(orNull);
  if (!part) return call("v1/map", { binned });
  if (!params.has("count")) return part;
  const { tiles = [] } = part;
  return { ...part, usage: sum(tiles), draining_nodes: tiles.reduce((n, tile) => n + (tile.draining_nodes ?? 0), 0) };
}

/** @param {Tile[]} tiles */
function sum(tiles) {
  /** @type {Map<string, Usage>} */
  const sums = new Map();
  for (const usage of tiles.flatMap((tile) => tile.usage)) {
    const all = { ...usage };
    for (const field of /** @type {const} */ (["total", "allocated", "reserved", "draining", "down"])) all[field] += sums.get(usage.type)?.[field] ?? 0;
    sums.set(usage.type, all);
  }
  return [...sums.values()];
}

export class Tiles {
  /**
   * @param {string} view in which links stay
   * @param {URLSearchParams} params
   * @param {MachineMap} map
   * @param {Choice | undefined} choice what to light up
   */
  constructor(view, params, map, choice) {
    this.view = view;
    this.params = params;
    this.map = map;
    this.choice = choice;
    const types = consumables(map).map(({ type }) => type);
    /** The type by which tiles are filled. */
    this.measure = types.find((type) => type === params.get("by")) ?? types[0];
  }

  /** @param {import("./client.js").Query} changes */
  href(changes) {
    return address(this.view, { ...Object.fromEntries(this.params), ...changes });
  }

  /** @param {Place} place */
  #open({ vertex }) {
    return this.href({ vertex, from: null, count: null });
  }

  breadcrumbs() {
    const { ancestors, tiles = [] } = this.map;
    const last = tiles.at(-1);
    const part = last && this.params.has("count") && `${tiles[0].name} – ${last.bin?.last ?? last.name}`;
    return h("nav", { class: "crumbs", "aria-label": "Place in the machine" },
      [...ancestors, ...(part ? [this.map] : [])].map((place) => h("a", { href: this.#open(place), "data-key": place.vertex }, place.name)),
      h("span", { "aria-current": "location" }, part || this.map.name));
  }

  draw() {
    return h("div", { class: `machine${this.choice ? " choosing" : ""}` }, this.#family(this.map.tiles ?? [this.map]));
  }

  /**
   * @param {Tile[]} tiles siblings
   * @returns {HTMLElement[]}
   */
  #family(tiles) {
    const leaves = tiles.filter((tile) => tile.children === 0);
    const open = tiles.filter((tile) => tile.tiles);
    const all = tiles.filter((tile) => tile.children > 0 && !tile.tiles);
    // Among many tiles, the few that were chosen would be off the screen.
    const lit = all.filter((tile) => this.#shapes(tile).length > 0);
    const closed = all.length > glance && lit.length > 0 ? lit : all;
    return [
      h("div", { class: "boxes" }, open.map((tile) => this.#box(tile))),
      h("div", { class: `tiles${closed[0]?.bin ? " bins" : ""}`, "data-grid": true }, closed.map((tile, i) => this.#tile(tile, i === 0))),
      h("div", { class: "muted" }, closed.length < all.length && `Only tiles with something chosen are shown: ${number(closed.length)} of ${number(all.length)}.`),
      ...[...new Set(leaves.map(({ type }) => type))].map((type) =>
        h("div", { class: "leaves" }, h("span", { class: "muted" }, type), h("div", {}, leaves.filter((tile) => tile.type === type).map((tile) => this.#leaf(tile))))),
    ].filter((element) => element.firstChild);
  }

  /**
   * Returns the chosen shapes that have something in a tile.
   * @param {Tile} tile
   */
  #shapes({ vertex, bin }) {
    const { binned = [], tiles = [] } = this.map;
    const at = (bin?.from ?? 0) - (tiles[0]?.bin?.from ?? 0);
    return this.choice?.within(bin ? binned.slice(at, at + bin.count) : [vertex]) ?? [];
  }

  /** @param {Tile} tile */
  #usage(tile) {
    return tile.usage.find(({ type }) => type === this.measure);
  }

  /** @param {Tile} tile */
  #box(tile) {
    const usage = this.#usage(tile);
    return h("div", { class: "box", "data-key": tile.vertex },
      h("div", { class: "box-head" }, h("a", { href: this.#open(tile) }, tile.name), flags(tile),
        h("span", { class: "muted" }, usage ? `${usage.type}: ${number(freeOf(usage))} of ${amount(usage.total, usage.unit)} free` : `no ${this.measure}`)),
      this.#family(tile.tiles ?? []));
  }

  /**
   * @param {Tile} tile
   * @param {boolean} first the grid has one tab stop, and arrow keys
   */
  #tile(tile, first) {
    const { bin } = tile;
    const usage = this.#usage(tile);
    const shapes = this.#shapes(tile);
    const name = bin ? `${tile.name} – ${bin.last}` : tile.name;
    const title = [name, ...outages(tile), ...consumables(tile).map(describe), ...(shapes.length > 0 ? ["chosen"] : [])].join("\n");
    const href = bin ? this.href({ vertex: this.map.vertex, from: bin.from, count: bin.count }) : this.#open(tile);
    const key = `${tile.vertex}+${bin?.count ?? 0}`;
    const marks = flags(tile);
    return h("a", { class: `tile${shapes.length > 0 ? " lit" : ""}${marks.length > 0 ? " troubled" : ""}`, href, title, "aria-label": title, tabindex: first ? 0 : -1, "data-key": key },
      h("span", { class: "name" }, name), usage ? usageBar(usage) : h("span", { class: "bar" }),
      h("span", { class: "foot" }, usage ? caption(usage) : `no ${this.measure}`, h("span", {}, shapes.map(mark))), marks);
  }

  /** @param {Tile} tile */
  #leaf(tile) {
    const [usage] = tile.usage;
    if (!usage) return null; // it was removed while the map was made
    const shapes = this.#shapes(tile);
    const title = `${tile.name}\n${describe(usage)}${shapes.length > 0 ? "\nchosen" : ""}`;
    return h("span", { class: `leaf${shapes.length > 0 ? " lit" : ""}`, role: "img", title, "aria-label": title }, usageBar(usage), shapes.map(mark));
  }
}

// Arrow keys, Home and End move within a grid of tiles.
document.addEventListener("keydown", (event) => {
  const tile = event.target;
  if (!(tile instanceof HTMLElement) || !tile.parentElement?.hasAttribute("data-grid") || event.altKey || event.metaKey) return;
  const tiles = [...tile.parentElement.querySelectorAll("a")];
  const columns = tiles.filter((other) => other.offsetTop === tiles[0].offsetTop).length;
  const at = tiles.findIndex((other) => other === tile);
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, ArrowUp: at - columns, ArrowDown: at + columns, Home: 0, End: tiles.length - 1 }[event.key];
  if (to === undefined) return;
  event.preventDefault();
  tiles[to]?.focus();
});
