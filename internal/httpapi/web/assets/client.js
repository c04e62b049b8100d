// Calls to the service, with the token that the user gave.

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

const tokenKey = "slotwise.token";
let secret = "";
try {
  secret = sessionStorage.getItem(tokenKey) ?? "";
} catch {
  // Storage is turned off, so the token will last until the next reload.
}

export const hasToken = () => secret !== "";

/** @param {string} token */
export function setToken(token) {
  secret = token;
  try {
    sessionStorage.setItem(tokenKey, token);
  } catch {
    // As above.
  }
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

/**
 * Sends a request, and throws unless it succeeds.
 * @param {string} path relative to the page, so that a proxy may serve both under a prefix
 * @param {Query} [query]
 * @param {RequestInit} [init]
 */
export async function send(path, query = {}, init = {}) {
  const sent = secret;
  const headers = new Headers(sent ? { Authorization: `Bearer ${sent}` } : {});
  const response = await fetch(path + encode(query), { ...init, headers, cache: "no-store" }).catch((cause) => {
    throw new Error("The service cannot be reached.", { cause });
  });
  const ahead = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  skew = Math.abs(ahead) > 3000 ? ahead : 0; // the header has only whole seconds
  if (response.ok) return response;
  if (response.status === 401 && sent === secret) signals.dispatchEvent(new Event("unauthorized"));
  const problem = await response.json().catch(() => null); // a proxy's error is not JSON
  throw problem?.code ? new Refused(problem) : new Error(`The service answered with status ${response.status}.`);
}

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
