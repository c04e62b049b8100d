// The choice of what to edit: a sample, or a text of the user's. Editing a sample starts a new draft, so no choice loses any.

import { h } from "../dom.js";
import { recall, remember } from "../storage.js";

const maxDrafts = 20;

export class Drafts {
  element = h("select", { id: "sample" });
  /** @type {Map<string, string>} */
  #samples = new Map();
  /** @type {Map<string, string>} by name, the oldest first */
  #drafts = new Map();

  /** @param {(text: string) => void} onChoose */
  constructor(onChoose) {
    this.element.onchange = () => {
      remember("chosen", this.element.value);
      onChoose(this.text);
    };
  }

  get loaded() {
    return this.#samples.size > 0;
  }

  /** @param {Record<string, string>} samples */
  load(samples) {
    this.#samples = new Map(Object.entries(samples));
    this.#drafts = new Map(JSON.parse(recall("drafts") ?? "[]"));
    this.#list(recall("chosen"));
  }

  get text() {
    return this.#drafts.get(this.element.value) ?? this.#samples.get(this.element.value) ?? "";
  }

  /** @param {string} text as it has just been edited */
  save(text) {
    if (!this.#drafts.has(this.element.value)) this.#begin();
    this.#drafts.set(this.element.value, text);
    remember("drafts", JSON.stringify([...this.#drafts]));
  }

  #begin() {
    const names = [...this.#drafts.keys()];
    const name = `your text ${Number(names.at(-1)?.match(/\d+/)?.[0] ?? 0) + 1}`;
    if (names.length === maxDrafts) this.#drafts.delete(names[0]);
    this.#drafts.set(name, "");
    this.#list(name);
    remember("chosen", name);
  }

  /** @param {string | null} chosen */
  #list(chosen) {
    this.element.replaceChildren(...[...this.#samples.keys(), ...this.#drafts.keys()].map((name) => h("option", { value: name, selected: name === chosen }, name)));
  }
}
