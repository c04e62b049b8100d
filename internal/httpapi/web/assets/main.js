// Chooses the view from the address, and keeps it up to date.

import { fetchCaller, forgetCaller } from "./caller.js";
import { isLocked, messageOf, signals } from "./client.js";
import { askForToken, watchToken } from "./dialogs.js";
import { find, h, show } from "./dom.js";
import { date, sentence } from "./format.js";
import { follow, lastHeard, throttle } from "./live.js";
import { address, empty } from "./parts.js";
import { editor } from "./views/editor.js";
import { history } from "./views/history.js";
import { jobs } from "./views/jobs.js";
import { map } from "./views/map.js";
import { qos } from "./views/qos.js";
import { search } from "./views/search.js";
import { sharing } from "./views/sharing.js";
import { workers } from "./views/workers.js";

/** @import {LinkState} from "./live.js" */

const main = find("main", HTMLElement);
const link = find("#link", HTMLElement);
const trouble = find("#trouble", HTMLElement);

// Each view keeps its element, so that what was typed survives a look at another.
const pages = Object.entries({ map, jobs, submit: editor, sharing, history, workers, qos, search }).map(([name, view]) => ({ name, view, root: h("div", { id: name }) }));
const tabs = pages.filter(({ view }) => view !== search);

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  return { page: pages.find((page) => page.name === name) ?? pages[0], params: new URLSearchParams(query) };
}

let latest = 0;
let timer = 0;
let drawn = "";
/** Why the last load failed. */
let fault = "";

async function load() {
  const turn = ++latest;
  const { page, params } = route();
  clearTimeout(timer);
  if (isLocked()) return;
  try {
    await fetchCaller();
    const draw = await page.view.load(params);
    if (turn !== latest) return;
    const focused = document.activeElement;
    draw(page.root);
    if (!focused?.isConnected) main.focus({ preventScroll: true }); // its link or button has gone
    if (drawn !== location.hash) page.root.querySelector("#map .crumbs")?.scrollIntoView({ block: "nearest" });
    drawn = location.hash;
    fault = "";
  } catch (error) {
    if (turn !== latest) return;
    fault = messageOf(error);
  }
  warn();
  main.classList.remove("loading");
  timer = setTimeout(refresh, page.view.period ?? 10_000); // times and estimates move without events
}

const refresh = throttle(async () => {
  if (!document.hidden) await load();
}, 750);

function warn() {
  const cause = link.className === "silent" ? `The service has not answered since ${date(lastHeard())}.` : fault;
  const text = cause && `${sentence(cause)}${route().page.root.firstChild ? " What is shown may be out of date." : ""}`;
  if (trouble.textContent !== text) trouble.textContent = text;
}

function navigate() {
  const { page } = route();
  document.title = `${page.view.title} · slotwise`;
  show(find("#tabs", HTMLElement), tabs.map(({ name, view }) => h("a", { href: `#${name}`, "aria-current": name === page.name && "page" }, view.title)));
  if (isLocked()) return;
  if (main.firstChild !== page.root) {
    const focusWasInside = main.contains(document.activeElement);
    main.replaceChildren(page.root);
    if (focusWasInside) main.focus();
  }
  main.classList.add("loading"); // until then, what is shown belongs to another address
  load();
}

/** Takes away all that a token was needed to see. */
function lock() {
  latest++;
  fault = "";
  for (const { root } of pages) root.replaceChildren();
  main.classList.remove("loading");
  main.replaceChildren(h("section", { class: "card" }, empty("This service needs a token", h("button", { onclick: askForToken }, "Give a token"))));
  showLink("locked");
}

/** @param {LinkState} state */
function showLink(state) {
  link.className = state;
  link.textContent = { live: "Live", reconnecting: "Reconnecting", silent: "No answer", locked: "Needs a token" }[state];
  warn();
}

let stream = new AbortController();

// A hidden tab hangs up: a browser has only six connections to one server for all its tabs.
function connect() {
  stream.abort();
  if (document.hidden || isLocked()) return;
  stream = new AbortController();
  follow(stream.signal, showLink, refresh);
}

function start() {
  forgetCaller();
  navigate();
  connect();
}

// A form that names a view leads to it, with its fields in the address.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.dataset.view) return;
  event.preventDefault();
  location.hash = address(form.dataset.view, Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value).trim()])));
});
signals.addEventListener("changed", load);
signals.addEventListener("unauthorized", lock);
window.addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", connect);
watchToken(start);
start();
