// The questions that the page asks: for a token, and whether to make a change.

import { changed, hasToken, inDoubt, isLocked, messageOf, setToken, signals } from "./client.js";
import { find, h } from "./dom.js";
import { sentence } from "./format.js";
import { forgetAll } from "./storage.js";

/** @import {Child} from "./dom.js" */

const tokenDialog = find("#token", HTMLDialogElement);
const tokenButton = find("#change-token", HTMLButtonElement);

export function askForToken() {
  find("#token-fault", HTMLElement).textContent = isLocked() && hasToken() ? "The service does not know that token." : "";
  find("#forget-token", HTMLElement).hidden = !hasToken();
  tokenButton.hidden = false;
  if (!tokenDialog.open) tokenDialog.showModal();
}

/** @param {() => void} onChange is called when a token has been given */
export function watchToken(onChange) {
  const input = find("#secret", HTMLInputElement);
  tokenButton.hidden = !hasToken();
  tokenButton.onclick = askForToken;
  find("#forget-token", HTMLElement).onclick = forgetAll;
  find("#close-token", HTMLElement).onclick = () => {
    input.value = "";
    tokenDialog.close();
  };
  tokenDialog.onsubmit = (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    input.value = "";
    tokenDialog.close();
    onChange();
  };
  signals.addEventListener("unauthorized", askForToken);
}

/**
 * @typedef {object} Change
 * @property {string} what such as "Cancel job 3"
 * @property {string} consequence
 * @property {string} yes
 * @property {string} [no]
 * @property {boolean} [danger]
 * @property {Child[]} [fields]
 * @property {() => Promise<unknown>} make
 */

/**
 * Makes a change if the user agrees. Each question has a dialog of its own, so that a late answer touches no other.
 * @param {Change} change
 */
function confirmChange({ what, consequence, yes, no = "Back", danger, fields = [], make }) {
  const progress = h("p", { class: "muted", role: "status" });
  const fault = h("p", { id: "confirm-fault", class: "bad", role: "alert" });
  const agree = h("button", { id: "confirm-yes", class: danger ? "danger" : "primary" }, yes);
  const decline = h("button", { id: "confirm-no", type: "button", onclick: () => dialog.close() }, no);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { id: "confirm", "aria-labelledby": "confirm-title" },
    h("form", { method: "dialog" },
      h("h2", { id: "confirm-title" }, `${what}?`), h("p", { class: "muted" }, consequence), fields, progress, fault, h("div", { class: "actions" }, decline, agree)));

  dialog.onclose = () => dialog.remove();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    agree.disabled = true;
    decline.textContent = "Close"; // what has been sent cannot be taken back
    progress.textContent = "Sent, and waiting for the service. Closing this does not stop it.";
    fault.textContent = "";
    try {
      await make();
      dialog.close();
    } catch (error) {
      const text = `${sentence(messageOf(error))}${inDoubt(error) ? " The change may have been made all the same." : ""}`;
      if (!dialog.open) notify(`${what}: ${text}`);
      if (!inDoubt(error)) decline.textContent = no;
      fault.textContent = text;
      progress.textContent = "";
      agree.disabled = false;
    }
    changed();
  };
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {string} text which stays until it is dismissed */
function notify(text) {
  /** @type {HTMLElement} */
  const notice = h("div", { class: "banner" }, text, " ", h("button", { class: "small", onclick: () => notice.remove() }, "Dismiss"));
  find("#notices", HTMLElement).append(notice);
}

/**
 * A button that asks before it makes a change.
 * @param {string} label
 * @param {string} what
 * @param {() => Omit<Change, "what">} describe is called on a click, so that the dialog's fields are new
 */
export const changeButton = (label, what, describe) =>
  h("button", { class: `small${label === "Cancel" ? " danger" : ""}`, "aria-label": what, onclick: () => confirmChange({ what, ...describe() }) }, label);
