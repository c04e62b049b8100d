// Maintenance windows, allocations, reservations and estimated starts on one axis of time.

import { now } from "../client.js";
import { h } from "../dom.js";
import { clock, date, duration, relative } from "../format.js";
import { card, legend } from "../parts.js";
import { targetsOf } from "./drains.js";

const hour = 3600;
const day = 24 * hour;
const reach = 28 * day;
const steps = [60, 120, 300, 600, 900, 1800, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day];

/**
 * Returns the timeline's card, unless nothing has a time.
 * @param {Job[]} jobs
 * @param {SlotRequest[]} requests
 * @param {Drain[]} windows
 */
export function timeline(jobs, requests, windows) {
  const present = now();
  const lanes = [
    ...windows.map((drain) => ({ name: targetsOf(drain), state: "maintenance", start: drain.from ?? present, end: drain.until ?? Infinity })),
    ...jobs.map(({ id, status, start, end }) => ({ name: `Job ${id}`, state: status, start, end: status === "overdue" ? present : end ?? Infinity })),
    ...requests.flatMap(({ id, estimated_start: start }) => (start ? [{ name: id, state: "estimated", start, end: start }] : [])),
  ];
  if (lanes.length === 0) return null;
  // One very long job must not squeeze the rest, so the axis stops at four weeks, and the past has at most half of it.
  const near = lanes.filter(({ start }) => start - present <= reach);
  const last = Math.max(present + 300, ...near.map(({ start, end }) => (end === Infinity ? start : end)));
  const ahead = Math.min(last - present, reach) * 1.08;
  const behind = Math.min(ahead, Math.max(ahead / 16, ...lanes.map(({ start }) => present - start)));
  /** @param {number} time */
  const at = (time) => Math.min(1, Math.max(0, (time - present + behind) / (behind + ahead)));

  const step = steps.find((seconds) => (behind + ahead) / seconds <= 6) ?? 14 * day;
  const ticks = [];
  for (let i = Math.ceil(-behind / step); i * step < ahead * 0.96; i++) {
    const text = i === 0 ? "now" : `${i > 0 ? "+" : "−"}${duration(Math.abs(i * step))}`;
    ticks.push(h("span", { "--at": at(present + i * step), title: clock(present + i * step) }, text));
  }

  /** @param {typeof lanes[number]} lane */
  function draw({ name, state, start, end }) {
    const title = `${name}: ${state} from ${date(start)}${end === Infinity ? ", with no end" : end > start ? ` to ${date(end)}` : ""}`;
    const mark = start - present > reach
      ? h("b", { class: "beyond", title }, h("span", { class: `swatch ${state}` }), `starts ${relative(start, present)} ›`)
      : h("i", { class: `${state}${at(end) === 1 && end > start ? " endless" : ""}`, role: "img", title, "aria-label": title, "--at": at(start), "--share": at(end) - at(start) });
    return h("div", { class: "lane" }, h("span", { title: name }, name), h("div", {}, mark));
  }

  return card("Timeline", legend([...new Set(lanes.map(({ state }) => state))].sort()),
    h("div", { class: "timeline", "--now": at(present) },
      h("div", { class: "lane axis", "aria-hidden": "true" }, h("span"), h("div", {}, ticks)),
      h("div", { class: "lanes", tabindex: 0, role: "group", "aria-label": "Timeline" }, lanes.map(draw))));
}
