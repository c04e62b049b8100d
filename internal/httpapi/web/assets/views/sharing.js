// The named queues, and each owner's use against quota and share.

import { call } from "../client.js";
import { h, show } from "../dom.js";
import { amount, duration, number, profile, rate } from "../format.js";
import { address, badge, card, clipped, empty, meter, muted, pager, row, table, tally } from "../parts.js";
import { fetchUnits } from "../units.js";

const pageSize = 100;

/** @param {(string | false | 0 | undefined)[]} limits */
const listed = (limits) => h("span", { class: "prose" }, limits.filter(Boolean).join(" · ") || muted("none"));

/**
 * @param {Queue} queue
 * @param {Units} units
 */
function queueRow(queue, units) {
  const { name, jobs, waiting, priority, policy, requires, owners, default_time_s: usual, max_time_s: longest, max } = queue;
  return row(`queue ${name}`,
    [h("a", { href: address("jobs", { queue: name }) }, clipped(name)), queue.default && badge("good", "default")],
    number(jobs),
    number(waiting),
    [number(priority), policy && muted(` · ${policy}`)],
    listed([requires && `nodes with ${requires.join(", ")}`, owners && `for ${owners.join(", ")}`]),
    listed([longest && `at most ${duration(longest)}`, usual && `${duration(usual)} by default`, max && profile(max, units)]));
}

/**
 * @param {string} what
 * @param {number} used
 * @param {number | undefined} limit
 * @param {string} [unit]
 */
const against = (what, used, limit, unit) =>
  (limit === undefined ? number(used) : meter(`${what}${number(used)} of ${amount(limit, unit)}`, used, limit));

/**
 * @param {Owner} owner
 * @param {Units} units
 */
function ownerRow({ name, jobs, waiting, held, max = {}, max_running: maxJobs, max_waiting: maxWaiting, share, use = 0 }, units) {
  const quotas = Object.entries(max).map(([type, limit]) => against(`${type} `, held[type] ?? 0, limit, units.get(type)));
  const unlimited = profile(Object.fromEntries(Object.entries(held).filter(([type]) => !Object.hasOwn(max, type))), units);
  return row(`owner ${name}`,
    name ? h("a", { href: address("jobs", { owner: name }) }, clipped(name)) : muted("no token"),
    against("", jobs, maxJobs),
    against("", waiting, maxWaiting),
    quotas.length > 0 || unlimited ? [...quotas, unlimited] : muted("nothing"),
    share === undefined ? muted("no fair share") : [meter(`${rate(use, share)} used, of a share of ${rate(share, use)}`, use, share), use > share && badge("reserved", "over its share")]);
}

/** @type {View} */
export const sharing = {
  title: "Sharing",
  async load(params) {
    /** @type {[QueueList, OwnerList, Units]} */
    const [{ queues }, { owners, total, next }, units] = await Promise.all([
      call("v1/queues"), call("v1/owners", { limit: pageSize, after: params.get("after") }), fetchUnits()]);
    return (root) => show(root,
      h("h1", {}, "Queues and owners"),
      card("Queues", null, queues.length > 0
        ? table(["Queue", "Jobs", "Waiting", "Priority", "Restrictions", "Limits of a job"], queues.map((queue) => queueRow(queue, units)))
        : empty("There are no named queues", "All requests wait in one line. The setting ", h("code", {}, "queues"), " names some.")),
      card("Owners", tally(owners.length, total, total === 1 ? "owner" : "owners"), owners.length > 0
        ? table(["Owner", "Jobs", "Waiting", "Holds, against quota", "Recent use, against share"], owners.map((owner) => ownerRow(owner, units)))
        : empty("No owner is listed", "An owner is the name of a token. Those with jobs, requests or limits of their own are listed here."),
      pager("sharing", params, "after", next)));
  },
};
