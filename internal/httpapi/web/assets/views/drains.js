// What is out of service, and the means to drain and resume it.

import { mayAdminister } from "../caller.js";
import { call, now, orNull, patch, send } from "../client.js";
import { changeButton } from "../dialogs.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { address, badge, card, clipped, moment, muted, row, table, tally } from "../parts.js";

/**
 * Fetches what is down in the part of the machine that is shown.
 * @param {MachineMap} machine
 * @param {URLSearchParams} params
 * @returns {Promise<VertexList | null>}
 */
export async function fetchDown({ vertex, usage }, params) {
  if (usage.every(({ down, draining }) => down + draining === 0)) return null;
  return call("v1/map/down", { vertex, from: params.get("from"), count: params.get("count"), limit: 200 }).catch(orNull);
}

/** Fetches the maintenance windows, open or to come. */
export async function fetchWindows() {
  /** @type {Drain[]} */
  const drains = [];
  for (let after = ""; ; ) {
    /** @type {DrainList} */
    const page = await call("v1/drains", { limit: 1000, after });
    drains.push(...page.drains);
    if (!page.next) return drains.filter(({ from }) => from).sort((a, b) => (a.from ?? 0) - (b.from ?? 0));
    after = page.next;
  }
}

/** @param {{hosts?: string, paths?: string[]}} drain */
export const targetsOf = ({ hosts, paths = [] }) => [hosts, ...paths].filter(Boolean).join(", ");

/** @param {HTMLInputElement} input of a local date and time */
const timeIn = ({ value }) => (value ? Math.round(new Date(value).getTime() / 1000) : undefined);

/** @param {Tile} vertex */
export const drainButton = ({ name, path }) => mayAdminister() && changeButton(`Drain ${name}`, `Drain ${name}`, () => {
  const reason = h("input", { id: "reason", required: true, autocomplete: "off" });
  const from = h("input", { id: "from", type: "datetime-local" });
  const until = h("input", { id: "until", type: "datetime-local" });
  const checkEnd = () => until.setCustomValidity((timeIn(until) ?? Infinity) > Math.max(timeIn(from) ?? 0, now()) ? "" : "The end must be after the start, and in the future.");
  for (const input of [from, until]) input.oninput = checkEnd;
  return {
    consequence: "Its jobs run on, and it gets no new ones. With a time, this is a maintenance window, which the queue plans around.",
    fields: [h("label", {}, "Reason", reason), h("label", {}, "From (or now)", from), h("label", {}, "Until (or until resumed)", until)],
    yes: "Drain it",
    danger: true,
    make: () => patch("v1/resources", { paths: [path], status: "down", reason: reason.value, from: timeIn(from), until: timeIn(until) }),
  };
});

/** @param {Located} vertex */
const resumeButton = ({ name, path }) => mayAdminister() && changeButton("Resume", `Resume ${name}`, () => ({
  consequence: "It can be given to jobs again at once, and leaves any maintenance window that names it.",
  yes: "Resume it",
  make: () => patch("v1/resources", { paths: [path], status: "up" }),
}));

/** @param {string | undefined} reason */
export const reasonGiven = (reason) => (reason ? h("span", { class: "prose" }, reason) : muted("none given"));

/** @param {Located} vertex one that is out of service */
export const outageBadge = ({ draining }) => badge("bad", draining ? "draining" : "down");

/** @param {VertexList} list */
export const downCard = ({ vertices, total }) => card("Out of service", tally(vertices.length, total, "drained"),
  h("div", { class: "short", tabindex: 0 }, table(["Name", "State", "Reason", "Since", "Until", "Action"], vertices.map((found) => {
    const { vertex, name, type, path, draining, reason, since, until } = found;
    return row(`down ${vertex}`,
      h("a", { href: address("map", { vertex }) }, clipped(type === "node" ? name : path.split("/").slice(-3).join("/"))),
      [outageBadge(found), " ", draining && type === "node" && h("a", { href: address("jobs", { node: name }) }, "Its jobs")],
      reasonGiven(reason),
      since ? moment(since) : muted("–"),
      until ? moment(until) : muted("no end"),
      resumeButton(found));
  }))),
  vertices.length < total && h("p", { class: "muted" }, "Open a marked tile to list its own."));

/** @param {Drain} drain */
const endButton = (drain) => mayAdminister() && changeButton("Cancel", `Cancel the window on ${targetsOf(drain)}`, () => ({
  consequence: "Jobs can have its time again.",
  yes: "Cancel it",
  no: "Keep it",
  danger: true,
  make: () => send(`v1/drains/${drain.id}`, {}, { method: "DELETE" }),
}));

/** @param {Drain[]} windows */
export const windowsCard = (windows) => card("Maintenance", muted(plural(windows.length, "window")),
  h("div", { class: "short", tabindex: 0 }, table(["Where", "Reason", "From", "Until", "Action"], windows.map((drain) =>
    row(`window ${drain.id}`, clipped(targetsOf(drain)), reasonGiven(drain.reason), moment(drain.from ?? 0), drain.until ? moment(drain.until) : muted("no end"), endButton(drain))))));
