// Chooses the view from the address, and keeps it up to date.

import { messageOf, signals } from "./client.js";
import { watchToken } from "./dialogs.js";
import { find, h, show } from "./dom.js";
import { follow, throttle } from "./live.js";
import { editor } from "./views/editor.js";
import { jobs } from "./views/jobs.js";
import { map } from "./views/map.js";
import { qos } from "./views/qos.js";
import { workers } from "./views/workers.js";

const main = find("main", HTMLElement);
const link = find("#link", HTMLElement);
const trouble = find("#trouble", HTMLElement);

// Each view keeps its element, so that what was typed survives a look at another.
const tabs = Object.entries({ map, jobs, submit: editor, workers, qos }).map(([name, view]) => ({ name, view, root: h("div", { id: name }) }));

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  return { tab: tabs.find((tab) => tab.name === name) ?? tabs[0], params: new URLSearchParams(query) };
}

let latest = 0;
let timer = 0;
let drawn = "";

async function load() {
  const turn = ++latest;
  const { tab, params } = route();
  clearTimeout(timer);
  try {
    const draw = await tab.view.load(params);
    if (turn !== latest) return;
    const focused = document.activeElement;
    draw(tab.root);
    if (!focused?.isConnected) main.focus({ preventScroll: true }); // its link or button has gone
    if (drawn !== location.hash) tab.root.querySelector("#map .crumbs")?.scrollIntoView({ block: "nearest" });
    drawn = location.hash;
    trouble.textContent = "";
  } catch (error) {
    if (turn !== latest) return;
    const text = `${messageOf(error)}${tab.root.firstChild ? " What is shown may be out of date." : ""}`;
    if (trouble.textContent !== text) trouble.textContent = text;
  }
  main.classList.remove("loading");
  timer = setTimeout(refresh, tab.view.period ?? 10_000); // times and estimates move without events
}

const refresh = throttle(async () => {
  if (!document.hidden && link.className !== "locked") await load();
}, 750);

function navigate() {
  const { tab } = route();
  document.title = `${tab.view.title} · slotwise`;
  show(find("#tabs", HTMLElement), tabs.map(({ name, view }) => h("a", { href: `#${name}`, "aria-current": name === tab.name && "page" }, view.title)));
  if (main.firstChild !== tab.root) {
    const focusWasInside = main.contains(document.activeElement);
    main.replaceChildren(tab.root);
    if (focusWasInside) main.focus();
  }
  main.classList.add("loading"); // until then, what is shown belongs to another address
  load();
}

let stream = new AbortController();

// A hidden tab hangs up: a browser has only six connections to one server for all its tabs.
function connect() {
  stream.abort();
  if (document.hidden) return;
  stream = new AbortController();
  follow(stream.signal, (state) => {
    link.className = state;
    link.textContent = { live: "Live", reconnecting: "Reconnecting", locked: "Needs a token" }[state];
  }, refresh);
}

signals.addEventListener("changed", load);
window.addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", connect);
watchToken(connect);
navigate();
connect();
