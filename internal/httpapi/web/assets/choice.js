// What a job or a dry run chose, by alternative.

import { call } from "./client.js";
import { h } from "./dom.js";
import { amount, plural } from "./format.js";

/**
 * The letter and colour of a shape. Colours repeat, so the letter is what tells them apart.
 * @param {number} index
 */
export const mark = (index) => h("b", { class: `mark shape${index % 4}` }, index < 26 ? String.fromCharCode(65 + index) : String(index + 1));

/** @param {Job} job */
export const heldBy = async (job) => new Choice(await call("v1/map/choice", { job: job.id }));

/** @param {string} jobspec */
export const offeredTo = async (jobspec) => new Choice(await call("v1/map/choice", {}, { method: "POST", body: jobspec }));

/**
 * @param {Shape} shape
 * @param {number} vertex
 */
function has({ vertices: runs }, vertex) {
  for (let low = 0, high = runs.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (vertex < runs[middle][0]) high = middle;
    else if (vertex > runs[middle][1]) low = middle + 1;
    else return true;
  }
  return false;
}

export class Choice {
  #shapes;

  /** @param {MapChoice} answer */
  constructor({ shapes, optimal, warnings }) {
    const order = new Intl.Collator("en", { numeric: true });
    this.#shapes = shapes.toSorted((a, b) => order.compare(a.request, b.request));
    this.optimal = optimal;
    this.warnings = warnings;
  }

  /**
   * Returns the shapes that have something at or below some vertices.
   * @param {number[]} vertices
   */
  within(vertices) {
    return this.#shapes.flatMap((shape, index) => (vertices.some((vertex) => has(shape, vertex)) ? [index] : []));
  }

  legend() {
    return h("ul", { class: "shapes" }, this.#shapes.map(({ request, label, slots, totals }, index) =>
      h("li", {}, mark(index), h("span", {},
        h("strong", {}, request ? plural(slots, "slot") : "The job"), label && [" labelled ", h("code", {}, label)], ": ",
        totals.map(({ type, amount: n, unit }) => `${type} ${amount(n, unit)}`).join(" · "), " ",
        request && h("span", { class: "muted" }, `from ${request}`)))));
  }
}
