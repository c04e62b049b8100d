// Classes of service against their targets.

import { call, orNull } from "../client.js";
import { h, show } from "../dom.js";
import { duration, number, plural, rate } from "../format.js";
import { badge, card, empty, muted } from "../parts.js";
import { plot } from "../plot.js";

const periodsShown = 60;
/** How many periods may pass with no report, as reporters do not keep in step with the controller. */
const periodsOfGrace = 3;

/**
 * Returns for how many seconds a class has not reported the events that it used to, or 0.
 * @param {QoSClass} service
 * @param {QoSStatus} status
 */
function silenceOf({ history, workloads }, { time, period_s: period }) {
  const last = history.findLast(({ reports }) => reports > 0);
  if (!last) return 0;
  // Workloads that end say so, and leave no more periods. Those that fall silent leave empty ones.
  const until = workloads > 0 ? time : history[history.length - 1].time;
  return Math.round((until - last.time) / period) > periodsOfGrace ? time - last.time : 0;
}

/**
 * @param {QoSClass} service
 * @param {number} silence
 */
function standing({ violation_rate: late, target, workloads, infeasible }, silence) {
  if (silence > 0) return badge("bad", `? no reports for ${duration(silence)}`);
  if (workloads === 0) return badge("idle");
  if (late === null) return badge("idle", "no completions");
  if (late > target) return badge("bad", "✕ over target");
  return infeasible > 0 ? badge("reserved", "! at risk") : badge("good", "✓ within target");
}

/** @param {number} n above 0 */
const cores = (n) => (n < 0.05 ? "under 0.1" : n.toFixed(1));

/**
 * A column for each recent period, with the present on the right, under a line at the target.
 * @param {QoSClass} service
 * @param {QoSStatus} status
 */
function chart({ history, target }, { time: end, period_s: period }) {
  const columns = history
    .map(({ time, violation_rate: late }) => ({ age: Math.round((end - time) / period), late }))
    .flatMap(({ age, late }) => (age < periodsShown && late !== null ? [{ age, late }] : []));
  const top = Math.min(1, Math.max(2 * target, 0.001, ...columns.map(({ late }) => late)));
  return plot({
    columns: columns.map(({ age, late }) => ({ age, value: late, kind: late > target ? "overdue" : "allocated", title: rate(late, target) })),
    width: periodsShown,
    top,
    target,
    label: `${columns.filter(({ late }) => late > target).length} of the ${columns.length} periods with completions were over the target`,
    caption: [`Late in each period, over the last ${duration(periodsShown * period)}`, `0 to ${rate(top)}`],
  });
}

/**
 * @param {QoSClass} service
 * @param {QoSStatus} status
 */
function classCard(service, status) {
  const { name, target, deadline_s: deadline, workloads, capped, infeasible } = service;
  const silence = silenceOf(service, status);
  const late = silence > 0 ? null : service.violation_rate;
  const point = workloads > 0 ? service.history.at(-1) : undefined;
  const last = point && (point.reports > 0 || point.cores > 0) ? point : undefined;
  const facts = {
    Deadline: deadline < 1 ? `${number(deadline * 1000)} ms` : `${number(deadline)} s`,
    Workloads: number(workloads) + (capped > 0 ? `, ${number(capped)} capped` : "") + (last && last.reports < workloads ? `, ${number(last.reports)} reporting events` : ""),
    "Cores in use": last ? (last.cores > 0 ? cores(last.cores) : "none reported") : "–",
    "Caps, in cores": last && last.cap_cores > 0 ? cores(last.cap_cores) : "–",
    "Events waiting": last?.reports ? number(last.queue) : "–",
  };
  return card(name, standing(service, silence),
    h("div", {}, late !== null && [h("strong", {}, rate(late, target)), muted(" late. ")], muted(`The target is ${rate(target, late ?? target)} (dashed).`)),
    chart(service, status),
    h("dl", {}, Object.entries(facts).flatMap(([term, value]) => [h("dt", { class: "muted" }, term), h("dd", {}, value)])),
    infeasible > 0 && h("p", { class: late !== null && late > target ? "bad" : "warn" },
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
      ? empty("No workload is reporting", "Start one with ", h("code", {}, "slotwise worker --run gold=COMMAND"),
        ". To be measured against its target, the workload itself sends its events to ", h("code", {}, "POST /v1/qos"), ".")
      : empty("This service has no QoS controller", "Nothing is measured or capped.");
    return (root) => show(root,
      h("h1", {}, "Classes of service"),
      !status?.workers && h("section", { class: "card" }, advice),
      h("div", { class: "classes" }, status?.classes.map((service) => classCard(service, status))));
  },
};
