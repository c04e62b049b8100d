// Calls to the service, with the token that the user gave.

import { recall, remember } from "./storage.js";

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/** An answer that is a problem document. */
export class Refused extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/** Sends "unauthorized" when a token is wanted, and "changed" when the page should be loaded again. */
export const signals = new EventTarget();

/** Asks for the present view to be loaded again at once, after something that the user did. */
export function changed() {
  signals.dispatchEvent(new Event("changed"));
}

let secret = recall("token") ?? "";
let locked = false;

export const hasToken = () => secret !== "";

/** Reports whether the service has refused the present token, or the lack of one. */
export const isLocked = () => locked;

/** @param {string} token */
export function setToken(token) {
  secret = token;
  locked = false;
  remember("token", token);
}

let skew = 0;

/** Returns the server's time in Unix seconds, which the browser's clock need not agree with. */
export const now = () => (Date.now() + skew) / 1000;

/** @param {Query} query whose empty values are left out */
export function encode(query) {
  const params = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value || value === 0) params.set(name, String(value));
  const text = params.toString();
  return text && `?${text}`;
}

/** How long an answer may take, in milliseconds. Over a dead connection, none would ever come. */
const patience = 60_000;

/**
 * Sends a request, and throws unless it succeeds.
 * @param {string} path relative to the page, so that a proxy may serve both under a prefix
 * @param {Query} [query]
 * @param {RequestInit} [init]
 */
export async function send(path, query = {}, init = {}) {
  const sent = secret;
  const headers = new Headers(init.headers);
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  const response = await fetch(path + encode(query), { signal: AbortSignal.timeout(patience), ...init, headers, cache: "no-store" }).catch((cause) => {
    throw new Error("The service cannot be reached.", { cause });
  });
  const ahead = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skew = Math.abs(ahead) > 3000 ? ahead : 0; // the header has only whole seconds
  if (response.ok) return response;
  if (response.status === 401 && sent === secret && !locked) {
    locked = true;
    signals.dispatchEvent(new Event("unauthorized"));
  }
  const problem = await response.json().catch(() => null); // a proxy's error is not JSON
  throw problem?.code ? new Refused(problem) : new Error(`The service answered with status ${response.status}.`);
}

/**
 * @param {string} path
 * @param {object} change
 */
export const patch = (path, change) => send(path, {}, { method: "PATCH", body: JSON.stringify(change) });

/**
 * Sends a request, and returns its JSON answer.
 * @template T
 * @param {Parameters<typeof send>} request
 * @returns {Promise<T>}
 */
export async function call(...request) {
  return (await send(...request)).json();
}

/**
 * Turns "not found" into null, as a promise's catch.
 * @param {unknown} error
 */
export function orNull(error) {
  if (error instanceof Refused && error.problem.code === "not_found") return null;
  throw error;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Reports whether a call that failed may all the same have made its change.
 * @param {unknown} error
 */
export const inDoubt = (error) => !(error instanceof Refused) || ["outcome_unknown", "unavailable"].includes(error.problem.code);
