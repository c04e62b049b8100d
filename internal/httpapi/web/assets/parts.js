// What several views are built from.

import { encode, now } from "./client.js";
import { h } from "./dom.js";
import { date, relative } from "./format.js";

/** @import {Child} from "./dom.js" */

/**
 * @param {string} view
 * @param {import("./client.js").Query} query
 */
export const address = (view, query) => `#${view}${encode(query)}`;

/**
 * Returns where a job is shown. Workers are not on the map.
 * @param {Job} job
 */
export const jobAddress = ({ id, worker_slot: slot }) => address(slot ? "workers" : "map", { job: id });

/**
 * @param {string} title
 * @param {Child | Child[]} aside
 * @param {(Child | Child[])[]} body
 */
export const card = (title, aside, ...body) =>
  h("section", { class: "card", "data-key": title }, h("div", { class: "card-head" }, h("h2", {}, title), aside), ...body);

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, ...advice));

/**
 * @param {string} kind
 * @param {string} [text]
 */
export const badge = (kind, text = kind) => h("span", { class: `badge ${kind}` }, text);

/** @param {string} text */
export const muted = (text) => h("span", { class: "muted" }, text);

/** @param {number} time */
export const moment = (time) => h("span", { class: "nowrap", title: date(time) }, relative(time, now()));

/**
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 */
export const table = (headings, rows) =>
  h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, headings.map((text) => h("th", { scope: "col" }, text)))), h("tbody", {}, rows)));

/**
 * @param {string} key
 * @param {(Child | Child[])[]} cells
 */
export const row = (key, ...cells) => h("tr", { "data-key": key }, cells.map((cell) => h("td", {}, cell)));

/**
 * Links to the first and the next page of a list, whose cursor is one parameter of the address.
 * @param {string} view
 * @param {URLSearchParams} params
 * @param {string} name
 * @param {string | undefined} next
 */
export function pager(view, params, name, next) {
  /** @param {string | undefined} cursor */
  const href = (cursor) => address(view, { ...Object.fromEntries(params), [name]: cursor });
  if (!next && !params.has(name)) return null;
  return h("div", { class: "pager" }, params.has(name) && h("a", { href: href(undefined) }, "‹ First page"), next && h("a", { href: href(next) }, "Next page ›"));
}

/**
 * A bar whose parts are drawn in the manner of their states. The numbers must be given beside it.
 * @param {number} total
 * @param {Record<string, number>} parts
 */
export const bar = (total, parts) =>
  h("span", { class: "bar free", "aria-hidden": "true" },
    Object.entries(parts).map(([state, n]) => n > 0 && h("i", { class: state, "--share": Math.min(1, n / total) })));

/** @param {string[]} states */
export const legend = (states) => h("ul", { class: "legend" }, states.map((state) => h("li", {}, h("i", { class: `swatch ${state}` }), state)));

/** @type {Record<string, string>} */
const reasons = {
  no_resources: "Too little is free",
  behind_others: "Earlier requests come first",
  blocked: "Needs what is down, absent or held with no end",
  waiting_for_worker: "A worker is being started for it",
  at_max: "A worker for it would pass the maximum",
  gathering: "More requests of its job may be on their way",
};

/** @param {SlotRequest} request */
export const reasonOf = ({ reason }) => reasons[reason] ?? (reason || "Far back in the queue");

/** @param {string} id */
export const requestPath = (id) => `v1/requests/${encodeURIComponent(id)}`;
