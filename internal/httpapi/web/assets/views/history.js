// How the machine has been used, and what has ended.

import { call, now } from "../client.js";
import { h, show } from "../dom.js";
import { date, duration, number, rate } from "../format.js";
import { paced } from "../live.js";
import { card, clipped, empty, filters, moment, muted, pager, row, table, tally } from "../parts.js";
import { fetchPast, pastTable } from "../past.js";
import { plot } from "../plot.js";
import { consumables } from "../tiles.js";
import { fetchUnits } from "../units.js";
import { reasonGiven, targetsOf } from "./drains.js";

const periods = 60;
const maxOwners = 10;

/** The seconds of each span that can be chosen, the usual one first. */
const spans = new Map([["day", 86_400], ["hour", 3600], ["week", 7 * 86_400], ["month", 30 * 86_400]]);

/** @type {(query: import("../client.js").Query) => Promise<UsageReport>} */
const fetchUsage = paced(({ span, ...query }) => call("v1/history/usage", { ...query, periods, since: Math.floor(now()) - Number(span) }));
const fetchEnded = paced(({ span, ...query }) => fetchPast({ ...query, since: Math.floor(now()) - Number(span) }));

/** @param {number} share */
const inPercent = (share) => (share > 0 && share < 0.001 ? "under 0.1%" : rate(share));

/**
 * @param {UsageReport} usage
 * @param {string} label
 * @param {(period: UsageSum) => number} valueOf
 * @param {(period: UsageSum) => string} describe
 * @param {number} top
 */
const overTime = ({ periods: all, since }, label, valueOf, describe, top) => plot({
  columns: all.map((period, i) => ({ age: all.length - 1 - i, value: valueOf(period), kind: "allocated", title: `${date(period.start)}: ${describe(period)}` })).filter(({ value }) => value > 0),
  width: all.length,
  top,
  label,
  caption: [date(since), label, "now"],
});

/**
 * @param {UsageReport} usage
 * @param {string} type
 */
function utilisationCard(usage, type) {
  /** @param {UsageSum} sum */
  const share = (sum) => sum.utilisation[type] ?? 0;
  return card(`Utilisation of ${type}`, muted(`${inPercent(share(usage.total))} in all`),
    overTime(usage, "0 to 100%", (sum) => Math.min(1, share(sum)), (sum) => inPercent(share(sum)), 1));
}

/** @param {UsageSum} sum */
const waits = ({ started, mean_wait_s: mean, max_wait_s: longest }) =>
  (started > 0 ? `${number(started)} started · mean ${duration(mean)} · longest ${duration(longest)}` : "none started");

/** @param {UsageReport} usage */
function waitsCard(usage) {
  const top = Math.max(1, ...usage.periods.map((sum) => sum.mean_wait_s));
  return card("Mean wait", muted(waits(usage.total)), overTime(usage, `0 to ${duration(top)}`, (sum) => sum.mean_wait_s, waits, top));
}

/**
 * @param {UsageReport} usage
 * @param {string} type by which they are ranked
 */
function ownersCard({ owners }, type) {
  const most = owners.toSorted((a, b) => (b.seconds[type] ?? 0) - (a.seconds[type] ?? 0)).slice(0, maxOwners);
  return card("By owner", most.length < owners.length && muted(`the ${maxOwners} largest of ${number(owners.length)}`),
    table(["Owner", "Jobs", `Utilisation of ${type}`, "Waits"], most.map((sum) => row(`used ${sum.name}`, clipped(sum.name || "–"), number(sum.jobs), inPercent(sum.utilisation[type] ?? 0), waits(sum)))));
}

/** @param {PastDrain[]} drains */
const drainsCard = (drains) => card("Drains that ended", null, table(["Where", "Reason", "Lasted", "Ended"], drains.map((drain) =>
  row(`${drain.ended} ${targetsOf(drain)}`, clipped(targetsOf(drain)), reasonGiven(drain.reason), duration(drain.ended - drain.start), moment(drain.ended)))));

/** @type {View} */
export const history = {
  title: "History",
  async load(params) {
    const { owner, queue, node, after, span: name } = Object.fromEntries(params);
    const query = { owner, queue, node, span: spans.get(name) ?? spans.get("day") };
    const [usage, { jobs, drains, next }, units] = await Promise.all([fetchUsage(query), fetchEnded({ ...query, after }), fetchUnits()]);
    const types = consumables({ usage: Object.keys(usage.capacity).map((type) => ({ type })) }).map(({ type }) => type);
    return (root) => show(root,
      h("h1", {}, "History"),
      filters("history", params, [
        { name: "owner", label: "Owner" },
        { name: "queue", label: "Queue" },
        { name: "node", label: "Node" },
        { name: "span", label: "The last", choices: [...spans.keys()].map((text, i) => [i > 0 ? text : "", text]) },
      ]),
      h("div", { class: "plots" }, types.map((type) => utilisationCard(usage, type)), waitsCard(usage)),
      usage.owners.some((sum) => sum.name) && ownersCard(usage, types[0]),
      card("Jobs that ended", tally(jobs.length, usage.ended, "ended, the latest first"),
        jobs.length > 0 ? pastTable(jobs, units) : empty(next || after ? "None on this page" : "None in this time"),
        pager("history", params, "after", next)),
      drains.length > 0 && drainsCard(drains));
  },
};
