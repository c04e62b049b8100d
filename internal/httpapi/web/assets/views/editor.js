// Write a jobspec, try it, and submit it.

import { heldBy, offeredTo } from "../choice.js";
import { call, changed, messageOf, orNull, Refused } from "../client.js";
import { h, show } from "../dom.js";
import { number } from "../format.js";
import { badge, empty, jobAddress, legend, moment, muted, reasonOf, requestPath } from "../parts.js";
import { fetchMap, Tiles } from "../tiles.js";
import { Source } from "./source.js";

/** @import {Choice} from "../choice.js" */
/** @import {Child} from "../dom.js" */

/** @type {{job?: Job, choice?: Choice, request?: SlotRequest, error?: unknown}} what the last action led to */
let outcome = {};
let edited = false;
let working = false;
/** @type {Record<string, string> | undefined} */
let samples;

const source = new Source(() => {
  sample.value = "";
  outdate();
});
const sample = h("select", { id: "sample" });
const how = h("select", { id: "how" },
  h("option", { value: "queue" }, "wait in the queue"),
  h("option", { value: "allocate_orelse_reserve" }, "reserve the earliest time"),
  h("option", { value: "allocate" }, "give up"));
const result = h("div", { id: "result", role: "status" });
const preview = h("section", { class: "card" });
const layout = h("div", { class: "editor" },
  h("section", { class: "card" },
    h("div", { class: "card-head" }, h("h2", {}, "Jobspec"), h("label", {}, "Sample ", sample)),
    source.element,
    h("div", { class: "actions" },
      h("button", { id: "dry-run", title: "Ctrl+Enter", onclick: () => act(dryRun) }, "Dry run"),
      h("button", { id: "send", class: "primary", onclick: () => act(submit) }, "Submit"),
      h("label", {}, "If busy, ", how))),
  h("div", {}, h("section", { class: "card" }, result), preview));

sample.onchange = () => {
  source.text = samples?.[sample.value] ?? "";
  outdate();
};
source.element.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) act(dryRun);
});

function outdate() {
  edited = true;
  report();
}

/** @param {Job} job which is booked, and must be reported even if there turns out to be nothing to light up */
const booked = async (job) => ({ job, choice: await heldBy(job).catch(() => undefined) });

const dryRun = async () => ({ choice: await offeredTo(source.text) });

async function submit() {
  if (how.value !== "queue") return booked(await call("v1/match", { op: how.value, brief: true }, { method: "POST", body: source.text }));
  const id = `web-${[...crypto.getRandomValues(new Uint8Array(5))].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
  // A batch request waits for as long as it could still be granted.
  return requested(await call(requestPath(id), { mode: "batch", brief: true }, { method: "PUT", body: source.text }));
}

/** @type {(request: SlotRequest) => Promise<typeof outcome>} */
const requested = async (request) => (request.job ? booked(request.job) : { request });

/** @param {() => Promise<typeof outcome>} action */
async function act(action) {
  if (working) return; // a double click must not make two jobs
  working = true;
  layout.ariaBusy = "true";
  const sent = source.text;
  outcome = await action().catch((error) => ({ error }));
  edited = source.text !== sent;
  working = false;
  layout.ariaBusy = "false";
  report();
  result.scrollIntoView({ block: "nearest" });
  changed();
}

/**
 * Returns what a refusal says of each line.
 * @param {unknown} error
 */
function notesOf(error) {
  if (!(error instanceof Refused)) return [];
  const { code, detail, shortfalls = [] } = error.problem;
  const at = code === "invalid" && /^jobspec:(\d+):/.exec(detail);
  if (at) return [{ line: Number(at[1]), short: "invalid" }];
  return shortfalls
    .filter(({ line }) => line > 0)
    .map(({ line, needed, offered }) => ({ line, short: needed > offered ? `needs ${number(needed)}, ${number(offered)} on offer` : "cannot be met" }));
}

/** @type {Record<string, string>} */
const verdicts = {
  busy: "It does not fit now",
  unsatisfiable: "It can never fit this machine",
  gave_up: "The search ran out of steps",
  invalid: "This is not a valid jobspec",
  forbidden: "This token may not do that",
};

/**
 * @param {string} kind
 * @param {string} word
 * @param {Child[]} title
 */
const headline = (kind, word, ...title) => h("h2", {}, badge(kind, word.replaceAll("_", " ")), " ", ...title);

/** @param {unknown} error */
function refusal(error) {
  if (!(error instanceof Refused)) return [headline("bad", "failed", messageOf(error)), h("p", { class: "muted" }, "If you were submitting, look under Jobs before you try again.")];
  const { code, detail, explanation, earliest_start: start } = error.problem;
  return [
    headline(code === "busy" ? "reserved" : "bad", code, verdicts[code] ?? "The service refused"),
    h("pre", { class: "explanation" }, explanation ?? detail),
    start !== undefined && h("p", {}, "Going by the jobs' end times, it could start ", moment(start), "."),
    !edited && h("p", { class: "actions" }, [...new Set(notesOf(error).map(({ line }) => line))].map((line) =>
      h("button", { class: "small", onclick: () => source.select(line) }, `Go to line ${line}`))),
  ];
}

/**
 * @param {Job | undefined} job which a dry run lacks
 * @param {Choice | undefined} choice
 */
const success = (job, choice) => [
  job
    ? headline(job.status, job.status, h("a", { href: jobAddress(job) }, `Job ${job.id}`), ...(job.status === "reserved" ? [" starts ", moment(job.start)] : [" has its resources"]))
    : headline("good", "dry run", "It fits now. Nothing was booked."),
  choice?.legend(),
  choice?.optimal === false && h("p", { class: "muted" }, "The search ran out of steps, so a better mix of alternatives may exist."),
  ...((job ?? choice)?.warnings ?? []).map((text) => h("p", { class: "explanation" }, `Warning: ${text}`)),
];

/** @param {SlotRequest} request */
function waiting(request) {
  const { id, state, cause, estimated_start: start } = request;
  if (state !== "pending") return [headline("down", state, `Request ${id} has ended`), h("p", { class: "muted" }, cause)];
  return [
    headline("reserved", "queued", `Request ${id} is waiting`),
    h("p", {}, `${reasonOf(request)}. `, start ? ["It should start ", moment(start), ". "] : [], h("a", { href: "#jobs" }, "See the queue")),
  ];
}

function report() {
  const { job, choice, request, error } = outcome;
  source.annotate(edited ? [] : notesOf(error));
  const content = job || choice ? success(job, choice) : request ? waiting(request) : error ? refusal(error) : undefined;
  if (content) show(result, content, edited && h("p", { class: "muted" }, "The jobspec has changed since."));
  else show(result, empty("Try it before you submit it", "A dry run books nothing. It lights up what the job would get, or says which line cannot be met."));
}

/** Follows a request that was left waiting. */
async function track() {
  const before = outcome;
  if (before.request?.state !== "pending") return;
  /** @type {SlotRequest | null} */
  const request = await call(requestPath(before.request.id), { brief: true }).catch(orNull);
  const after = request ? await requested(request) : {};
  if (outcome === before) outcome = after;
}

async function loadSamples() {
  /** @type {Record<string, string>} */
  const loaded = await call("assets/samples.json");
  if (samples) return;
  samples = loaded;
  sample.append(h("option", { value: "", hidden: true }, "edited"), ...Object.keys(loaded).map((name) => h("option", { value: name }, name)));
  sample.selectedIndex = 1;
  source.text = loaded[sample.value];
}

/** @type {View} */
export const editor = {
  title: "Submit",
  async load(params) {
    if (!samples) await loadSamples();
    await track();
    const { choice } = outcome;
    const tiles = new Tiles("submit", params, await fetchMap(params, choice), choice);
    return (root) => {
      if (!root.firstChild) root.append(h("h1", {}, "Submit a job"), layout);
      report();
      show(preview,
        h("div", { class: "card-head" }, h("h2", {}, tiles.breadcrumbs()), legend(["free", "allocated", "reserved", "down"])),
        tiles.draw(),
        choice && tiles.map.tiles?.some((tile) => tile.children > 0 && !tile.tiles) && h("p", {}, muted("Open a lettered tile to see what was chosen inside it.")));
    };
  },
};
