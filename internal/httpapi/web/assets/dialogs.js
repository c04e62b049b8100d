// The two questions that the page asks: for a token, and whether to cancel.

import { changed, hasToken, messageOf, setToken, signals } from "./client.js";
import { find } from "./dom.js";

/** @param {() => void} onChange is called when the token has been set or forgotten */
export function watchToken(onChange) {
  const dialog = find("#token", HTMLDialogElement);
  const input = find("#secret", HTMLInputElement);
  const button = find("#change-token", HTMLButtonElement);
  const forget = find("#forget-token", HTMLButtonElement);
  /** @param {string} fault */
  const ask = (fault) => {
    find("#token-fault", HTMLElement).textContent = fault;
    button.hidden = false;
    forget.hidden = !hasToken();
    if (!dialog.open) dialog.showModal();
  };
  /** @param {string} token */
  const use = (token) => {
    setToken(token);
    input.value = "";
    dialog.close();
    onChange();
  };
  button.hidden = !hasToken();
  button.onclick = () => ask("");
  forget.onclick = () => use("");
  dialog.onsubmit = (event) => {
    event.preventDefault();
    use(input.value.trim());
  };
  signals.addEventListener("unauthorized", () => ask(hasToken() ? "The service does not know that token." : ""));
}

/**
 * Cancels something if the user agrees. A refusal is shown in the dialog.
 * @param {string} what such as "job 3"
 * @param {string} consequence
 * @param {() => Promise<unknown>} cancel
 */
export function confirmCancel(what, consequence, cancel) {
  const dialog = find("#confirm", HTMLDialogElement);
  const fault = find("#confirm-fault", HTMLElement);
  find("#confirm-title", HTMLElement).textContent = `Cancel ${what}?`;
  find("#confirm-text", HTMLElement).textContent = consequence;
  fault.textContent = "";
  find("#confirm-yes", HTMLButtonElement).onclick = async () => {
    try {
      await cancel();
      dialog.close();
      changed();
    } catch (error) {
      fault.textContent = messageOf(error);
    }
  };
  dialog.showModal();
}
