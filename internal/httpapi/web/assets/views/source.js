// A text area with line numbers, and notes on its lines.

import { h, show } from "../dom.js";

/** Beyond this, lines have no numbers: an element for each would make typing slow. */
const maxNumbered = 2000;

export class Source {
  #area = h("textarea", { id: "jobspec", "aria-label": "Jobspec", wrap: "off", spellcheck: "false", autocapitalize: "off", autocomplete: "off" });
  #numbers = h("pre", { class: "numbers", "aria-hidden": "true" });
  #marks = h("div", { class: "marks", "aria-hidden": "true" });
  // They go below the text, as a line may be of any length.
  #notes = h("ul", { class: "notes", "aria-hidden": "true" });
  /** @type {HTMLElement} */
  element = h("div", {}, h("div", { class: "source" }, h("div", {}, this.#numbers, this.#marks, this.#area)), this.#notes);

  /** @param {() => void} onEdit */
  constructor(onEdit) {
    this.#area.oninput = () => {
      this.#number();
      onEdit();
    };
  }

  get text() {
    return this.#area.value;
  }

  set text(text) {
    this.#area.value = text;
    this.#number();
  }

  #number() {
    const lines = this.text.split("\n").length;
    this.element.style.setProperty("--lines", String(lines));
    this.#numbers.textContent = Array.from({ length: Math.min(lines, maxNumbered) }, (_, i) => i + 1).join("\n");
  }

  /**
   * Shows the last note of each line, which is the most specific.
   * @param {{line: number, short: string}[]} notes
   */
  annotate(notes) {
    const lines = [...new Set(notes.map(({ line }) => line))];
    show(this.#marks, lines.map((line) => h("div", { "--line": line, "data-line": line })));
    show(this.#notes, lines.map((line) => h("li", { "data-line": line }, `Line ${line}: `, notes.findLast((note) => note.line === line)?.short)));
  }

  /** @param {number} line from 1 */
  select(line) {
    const lines = this.text.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    this.#area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    this.#area.focus({ preventScroll: true });
    this.#marks.querySelector(`[data-line="${line}"]`)?.scrollIntoView({ block: "nearest" });
  }
}
