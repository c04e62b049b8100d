// Columns over time.

import { h } from "./dom.js";

/**
 * @param {object} plot
 * @param {{age: number, value: number, kind: string, title: string}[]} plot.columns whose age is how far from the right they stand, in columns
 * @param {number} plot.width in columns
 * @param {number} plot.top the value that fills the height
 * @param {number} [plot.target] where a dashed line goes
 * @param {string} plot.label for those who cannot see it
 * @param {string[]} plot.caption spread out below it
 */
export const plot = ({ columns, width, top, target, label, caption }) => h("figure", {},
  h("div", { class: `chart${target === undefined ? "" : " targeted"}`, role: "img", "aria-label": label, "--target": (target ?? 0) / top, "--columns": width },
    columns.map(({ age, value, kind, title }) => h("i", { class: kind, title, "--age": age, "--share": value / top }))),
  h("figcaption", { class: "muted" }, caption.map((text) => h("span", {}, text))));
