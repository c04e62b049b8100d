// The units of the machine's types, which the totals of jobs and owners leave out.

import { call } from "./client.js";

const lifetime = 60_000;

/** @type {{units: Units, fetched: number} | undefined} */
let kept;

export async function fetchUnits() {
  if (kept && performance.now() - kept.fetched < lifetime) return kept.units;
  /** @type {MachineMap} */
  const { usage } = await call("v1/map", { count: 1, limit: 2 });
  kept = { units: new Map(usage.map(({ type, unit }) => [type, unit])), fetched: performance.now() };
  return kept.units;
}
