// Write a jobspec, try it, and submit it.

import { inFlux, maySubmit, mayTry } from "../caller.js";
import { offeredTo } from "../choice.js";
import { call, changed, inDoubt, now, Refused } from "../client.js";
import { h, show } from "../dom.js";
import { empty, moment, muted } from "../parts.js";
import { fetchMap, mapLegend, Tiles } from "../tiles.js";
import { fetchUnits } from "../units.js";
import { requestPath } from "../work.js";
import { Drafts } from "./drafts.js";
import { notesOf } from "./notes.js";
import { booked, describe, renew, requested } from "./outcome.js";
import { Source } from "./source.js";

/** @import {Outcome} from "./outcome.js" */

/** For how many milliseconds after a submission's answer another click is taken for half of a double one. */
const doubleClick = 1000;

/** @type {Outcome} what the last action led to */
let outcome = {};
let edited = false;
let working = false;
/** @type {Units} */
let units = new Map();
/** @type {{id: string, content: string, until: number} | undefined} the last submission, and until when the same again is a repeat of it */
let last;

const source = new Source(() => {
  drafts.save(source.text);
  last = undefined;
  outdate();
});
const drafts = new Drafts((text) => {
  source.text = text;
  outdate();
});
const how = h("select", { id: "how" },
  h("option", { value: "queue" }, "wait in the queue"),
  h("option", { value: "allocate_orelse_reserve" }, "reserve the earliest time"),
  h("option", { value: "allocate" }, "give up"));
const tryButton = h("button", { id: "dry-run", title: "Ctrl+Enter", onclick: () => act(dryRun) }, "Dry run");
const submitButton = h("button", { id: "send", class: "primary", onclick: () => act(submit) }, "Submit");
const restriction = h("p", { id: "restriction", class: "muted" });
const result = h("div", { id: "result", role: "status" });
const preview = h("section", { class: "card" });
const layout = h("div", { class: "editor" },
  h("section", { class: "card" },
    h("div", { class: "card-head" }, h("h2", {}, "Jobspec"), h("label", {}, "Text ", drafts.element)),
    source.element,
    h("div", { class: "actions" }, tryButton, submitButton, h("label", {}, "If busy, ", how)),
    restriction),
  h("div", {}, h("section", { class: "card" }, result), preview));

source.element.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) act(dryRun);
});

function outdate() {
  edited = true;
  report();
}

const dryRun = async () => ({ choice: await offeredTo(source.text), tried: now() });

const newID = () => `web-${[...crypto.getRandomValues(new Uint8Array(5))].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;

/** Submits the text. A repeat goes under the same id, so the service answers with the job that it has made. */
async function submit() {
  const content = `${how.value} ${source.text}`;
  const id = last?.content === content && performance.now() < last.until ? last.id : newID();
  last = undefined;
  try {
    const made = await sendJobspec(id, how.value, source.text);
    last = { id, content, until: performance.now() + doubleClick };
    return made;
  } catch (error) {
    if (inDoubt(error)) last = { id, content, until: Infinity };
    throw error;
  }
}

/**
 * @param {string} id
 * @param {string} op of a match, or "queue"
 * @param {string} body
 */
async function sendJobspec(id, op, body) {
  if (op !== "queue") return booked(await call("v1/match", { op, brief: true }, { method: "POST", body, headers: { "Idempotency-Key": id } }));
  // A batch request waits for as long as it could still be granted. It is taken even if it never could be, as the machine may grow.
  await call("v1/match", { op: "satisfiability" }, { method: "POST", body }).catch((error) => {
    if (error instanceof Refused && error.problem.code === "unsatisfiable") throw error; // the request meets any other refusal itself
  });
  return requested(await call(requestPath(id), { mode: "batch", brief: true }, { method: "PUT", body }));
}

/** @param {() => Promise<Outcome>} action */
async function act(action) {
  if (working) return;
  working = true;
  layout.ariaBusy = "true";
  const sent = source.text;
  outcome = await action().catch((error) => ({ error, tried: now() }));
  edited = source.text !== sent;
  working = false;
  layout.ariaBusy = "false";
  report();
  result.scrollIntoView({ block: "nearest" });
  changed();
}

function report() {
  const notes = edited ? [] : notesOf(outcome.error, source.text, units);
  const lines = [...new Set(notes.map(({ line }) => line))];
  const { tried = now() } = outcome;
  source.annotate(notes);
  const content = describe(outcome);
  if (!content) {
    show(result, empty("Try it before you submit it", "A dry run books nothing. It lights up what the job would get, or says which line cannot be met."));
    return;
  }
  show(result, content,
    lines.length > 0 && h("p", { class: "actions" }, lines.map((line) => h("button", { class: "small", onclick: () => source.select(line) }, `Go to line ${line}`))),
    now() - tried > 5 && h("p", { class: "muted" }, "That was the answer ", moment(tried), "."),
    edited && h("p", { class: "muted" }, "The jobspec has changed since."));
}

function offerActions() {
  tryButton.disabled = !mayTry();
  submitButton.disabled = !maySubmit();
  how.disabled = !maySubmit();
  show(restriction, mayTry() ? inFlux() && ["Jobs come from Flux here: use ", h("code", {}, "flux submit"), "."] : "This token may only read.");
}

async function loadSamples() {
  /** @type {Record<string, string>} */
  const samples = await call("assets/samples.json");
  if (drafts.loaded) return;
  drafts.load(samples);
  source.text = drafts.text;
}

/** @type {View} */
export const editor = {
  title: "Submit",
  async load(params) {
    if (!drafts.loaded) await loadSamples();
    units = await fetchUnits();
    const before = outcome;
    const after = await renew(before);
    if (outcome === before) outcome = after;
    const { choice } = outcome;
    const tiles = new Tiles("submit", params, await fetchMap(params, choice), choice);
    return (root) => {
      if (!root.firstChild) root.append(h("h1", {}, "Submit a job"), layout);
      offerActions();
      report();
      show(preview,
        h("div", { class: "card-head" }, h("h2", {}, tiles.breadcrumbs()), mapLegend()),
        tiles.draw(),
        choice && tiles.map.tiles?.some((tile) => tile.children > 0 && !tile.tiles) && h("p", {}, muted("Open a lettered tile to see what was chosen inside it.")));
    };
  },
};
