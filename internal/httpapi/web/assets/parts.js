// What several views are built from.

import { encode, now } from "./client.js";
import { h } from "./dom.js";
import { date, number, relative } from "./format.js";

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
 * A name of the user's, which is cut short in a table and wraps on a phone.
 * @param {string} text
 */
export const clipped = (text) => h("span", { class: "clip", title: text }, text);

/**
 * On a phone each row is a block, in which a cell is labelled with its heading. A column with nothing in it has no heading.
 * @param {string[]} headings
 * @param {HTMLElement[]} rows
 */
export function table(headings, rows) {
  const head = headings.map((text, i) => {
    const cells = rows.filter(({ children }) => children.length === headings.length).map(({ children }) => children[i]);
    const filled = cells.filter((cell) => cell.firstChild?.hasChildNodes());
    for (const cell of filled) cell.setAttribute("data-label", text);
    return h("th", { scope: "col" }, filled.length > 0 && text);
  });
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows)));
}

/**
 * @param {string} key
 * @param {(Child | Child[])[]} cells
 */
export const row = (key, ...cells) => h("tr", { "data-key": key }, cells.map((cell) => h("td", {}, h("div", {}, cell))));

/**
 * Says how long a list is, and how much of it is shown.
 * @param {number} shown
 * @param {number} total
 * @param {string} what
 */
export const tally = (shown, total, what) => muted(`${shown < total ? `${number(shown)} of ` : ""}${number(total)} ${what}`);

/**
 * A form that narrows a view's lists. A field is free text, unless it has choices, of which the first is the usual one.
 * @param {string} view
 * @param {URLSearchParams} params
 * @param {{name: string, label: string, choices?: [value: string, text: string][]}[]} fields
 */
export function filters(view, params, fields) {
  const values = fields.map(({ name }) => params.get(name) ?? "");
  // The key keeps what is being typed through an update, and renews the form when the address changes.
  return h("form", { class: "filters", "data-view": view, "data-key": JSON.stringify(values) },
    fields.map(({ name, label, choices }, i) => h("label", {}, label, choices
      ? h("select", { name }, choices.map(([value, text]) => h("option", { value, selected: value === values[i] }, text)))
      : h("input", { name, value: values[i], autocapitalize: "off", autocomplete: "off", spellcheck: "false" }))),
    h("button", {}, "Filter"),
    values.some(Boolean) && h("a", { href: `#${view}` }, "Clear"));
}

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

/**
 * @param {Child} text
 * @param {number} part
 * @param {number} whole
 */
export const meter = (text, part, whole) => h("div", { class: "meter" }, bar(whole, { allocated: part }), h("span", {}, text));
