// Follows /v1/events. EventSource cannot send a token, so the stream is read through fetch.

import { isLocked, now, send } from "./client.js";

/** @import {Query} from "./client.js" */
/** @typedef {"live" | "reconnecting" | "silent" | "locked"} LinkState */

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The seconds between the server's keep-alives. */
let keepAlive = 15;
let heard = now();

/** Returns when the stream last gave a sign of life. */
export const lastHeard = () => heard;

const eventsKept = 1000;

/** @type {ServiceEvent[]} */
let failures = [];

/** Returns the events of the last hour in which a request ended without having started, the latest first. */
export const recentFailures = () => failures.filter(({ time }) => now() - time < 3600);

/**
 * Reports a change for each event, until stopped or asked for a token. It also reports one whenever
 * it connects, and so has no need to resume.
 * @param {AbortSignal} stop
 * @param {(state: LinkState) => void} report
 * @param {() => void} changed
 */
export async function follow(stop, report, changed) {
  for (let pause = 500; !stop.aborted; pause = Math.min(2 * pause, 10_000)) {
    // A server that is paused or cut off closes nothing.
    const silence = new AbortController();
    let watchdog = 0;
    const watch = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => silence.abort(), 1250 * keepAlive + 2000);
    };
    watch();
    try {
      const { body, headers } = await send("v1/events", { back: eventsKept }, { signal: AbortSignal.any([stop, silence.signal]) });
      keepAlive = Number(headers.get("Slotwise-Keep-Alive")) || keepAlive;
      report("live");
      changed();
      pause = 500;
      for await (const events of eventsOf(body)) {
        heard = now();
        watch();
        events.forEach(noteFailure);
        if (events.length > 0) changed();
      }
    } catch {
      // The state says what became of it.
    }
    clearTimeout(watchdog);
    if (stop.aborted || isLocked()) return;
    report(silence.signal.aborted ? "silent" : "reconnecting");
    if (!silence.signal.aborted) await sleep(pause);
  }
}

/**
 * Yields the events in each piece of a stream. A keep-alive has none.
 * @param {ReadableStream<BufferSource> | null} body
 * @returns {AsyncGenerator<ServiceEvent[]>}
 */
async function* eventsOf(body) {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; reader; ) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    yield lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice("data:".length)));
  }
}

/** @param {ServiceEvent} event which may have come before, over another connection */
function noteFailure(event) {
  if (!["request_timed_out", "request_failed"].includes(event.kind)) return;
  failures = [event, ...failures.filter(({ request }) => request !== event.request)].slice(0, eventsKept);
}

/**
 * Returns a function that runs work soon. However often it is called, runs never overlap, the last
 * call is followed by one, and a slow server is given four times as long to rest as it took.
 * @param {() => Promise<void>} work
 * @param {number} gap the least time between runs, in milliseconds
 */
export function throttle(work, gap) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      const began = performance.now();
      await work();
      await sleep(Math.max(gap, Math.min(4 * (performance.now() - began), 10_000)));
    }
    running = false;
  };
}

/**
 * Wraps a costly read, so that it reuses its last answer to the same query for twenty times as long as that took.
 * @template T
 * @param {(query: Query) => Promise<T>} read
 * @returns {(query: Query) => Promise<T>}
 */
export function paced(read) {
  /** @type {{key: string, answer: T, until: number} | undefined} */
  let kept;
  return async (query) => {
    const key = JSON.stringify(query);
    const began = performance.now();
    if (kept?.key === key && began < kept.until) return kept.answer;
    const answer = await read(query);
    kept = { key, answer, until: began + Math.min(20 * (performance.now() - began), 60_000) };
    return answer;
  };
}
