// Follows /v1/events. EventSource cannot send a token, so the stream is read through fetch.

import { Refused, send } from "./client.js";

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Reports a change for each event, until stopped or asked for a token. It also reports one whenever
 * it connects, and so has no need to resume.
 * @param {AbortSignal} signal
 * @param {(state: "live" | "reconnecting" | "locked") => void} report
 * @param {() => void} changed
 */
export async function follow(signal, report, changed) {
  for (let pause = 500; !signal.aborted; pause = Math.min(2 * pause, 10_000)) {
    try {
      const { body } = await send("v1/events", {}, { signal });
      report("live");
      changed();
      pause = 500;
      if (body) await read(body, changed);
    } catch (error) {
      if (error instanceof Refused && error.problem.status === 401 && !signal.aborted) {
        report("locked");
        return;
      }
    }
    if (signal.aborted) return;
    report("reconnecting");
    await sleep(pause);
  }
}

/**
 * @param {ReadableStream<BufferSource>} body
 * @param {() => void} changed
 */
async function read(body, changed) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { done, value } = await reader.read();
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop() ?? "";
    if (lines.some((line) => line.startsWith("data:"))) changed();
  }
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
