// What the present token may do, so that the page offers nothing that would be refused.

import { call } from "./client.js";

const lifetime = 60_000;

/** @type {Caller} */
let caller = { name: "", role: "read", flux: false };
let fetched = -Infinity;
let tokenChanges = 0;

export function forgetCaller() {
  tokenChanges++;
  fetched = -Infinity;
}

export async function fetchCaller() {
  if (performance.now() - fetched < lifetime) return;
  const askedAt = tokenChanges;
  const answer = await call("v1/caller");
  if (askedAt !== tokenChanges) return; // it is about an earlier token
  caller = answer;
  fetched = performance.now();
}

export const inFlux = () => caller.flux;
export const mayTry = () => caller.role !== "read";
export const maySubmit = () => mayTry() && !caller.flux;
export const mayAdminister = () => caller.role === "admin" && !caller.flux;

/** @param {{owner?: string}} item a job or a request */
export const mayChange = ({ owner }) => mayAdminister() || (maySubmit() && owner === caller.name);
