// Classes of service against their targets.

import { call, orNull } from "../client.js";
import { h, show } from "../dom.js";
import { duration, number, plural } from "../format.js";
import { badge, card, empty, muted } from "../parts.js";

const periodsShown = 60;
const rates = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 2 });

/** @param {QoSClass} service */
function standing({ violation_rate: rate, target, workloads, infeasible }) {
  if (rate === null) return badge("idle", workloads > 0 ? "no completions" : "idle");
  if (rate > target) return badge("bad", "✕ over target");
  return infeasible > 0 ? badge("reserved", "! at risk") : badge("good", "✓ within target");
}

/** @param {number} n above 0 */
const cores = (n) => (n < 0.05 ? "under 0.1" : n.toFixed(1));

/**
 * A column for each recent period, the newest on the right, under a line at the target.
 * @param {QoSClass} service
 * @param {number} period in seconds
 */
function chart({ history, target }, period) {
  const end = history.at(-1)?.time ?? 0;
  const columns = history
    .map(({ time, violation_rate: rate }) => ({ age: Math.round((end - time) / period), rate }))
    .flatMap(({ age, rate }) => (age < periodsShown && rate !== null ? [{ age, rate }] : []));
  const top = Math.min(1, Math.max(2 * target, 0.001, ...columns.map(({ rate }) => rate)));
  const label = `${columns.filter(({ rate }) => rate > target).length} of the last ${columns.length} periods were over the target`;
  return h("figure", {},
    h("div", { class: "chart", role: "img", "aria-label": label, "--target": target / top, "--columns": periodsShown },
      columns.map(({ age, rate }) => h("i", { class: rate > target ? "overdue" : "allocated", title: rates.format(rate), "--age": age, "--share": rate / top }))),
    h("figcaption", { class: "muted" }, h("span", {}, `Late in each period, over ${duration(periodsShown * period)}`), h("span", {}, `0 to ${rates.format(top)}`)));
}

/**
 * @param {QoSClass} service
 * @param {number} period
 */
function classCard(service, period) {
  const { name, violation_rate: rate, target, deadline_s: deadline, workloads, capped, infeasible } = service;
  const point = workloads > 0 ? service.history.at(-1) : undefined;
  const last = point && (point.violation_rate !== null || point.cores > 0 || point.queue > 0) ? point : undefined; // else no one reported
  const facts = {
    Deadline: deadline < 1 ? `${number(deadline * 1000)} ms` : `${number(deadline)} s`,
    Workloads: number(workloads) + (capped > 0 ? `, ${number(capped)} capped` : ""),
    "Cores in use": last ? (last.cores > 0 ? cores(last.cores) : "none reported") : "–",
    "Caps, in cores": last && last.cap_cores > 0 ? cores(last.cap_cores) : "–",
    "Events waiting": last ? number(last.queue) : "–",
  };
  return card(name, standing(service),
    h("div", {}, rate !== null && [h("strong", {}, rates.format(rate)), muted(" late. ")], muted(`The target is ${rates.format(target)} (dashed).`)),
    chart(service, period),
    h("dl", {}, Object.entries(facts).flatMap(([term, value]) => [h("dt", { class: "muted" }, term), h("dd", {}, value)])),
    infeasible > 0 && h("p", { class: rate !== null && rate > target ? "bad" : "warn" },
      `The controller predicts that on ${plural(infeasible, "worker")}, no caps will meet this target.`));
}

/** @type {View} */
export const qos = {
  title: "QoS",
  period: 2000, // measurements are not events
  async load() {
    /** @type {QoSStatus | null} */
    const status = await call("v1/qos").catch(orNull);
    const advice = status
      ? empty("No workload is reporting", "Workers send measurements to ", h("code", {}, "POST /v1/qos"), " once a slot with a class runs on them.")
      : empty("This service has no QoS controller", "Nothing is measured or capped.");
    return (root) => show(root,
      h("h1", {}, "Classes of service"),
      !status?.workers && h("section", { class: "card" }, advice),
      h("div", { class: "classes" }, status?.classes.map((service) => classCard(service, status.period_s))));
  },
};
