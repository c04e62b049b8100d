// The only way in which the page makes elements. A string is always text, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {{onclick?: () => void, [name: string]: string | number | boolean | undefined | (() => void)}} Attributes */

/**
 * Makes an element. An attribute named "--x" is a CSS variable, and one that is false is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    if (typeof value === "function") element.onclick = value;
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * Returns an element of index.html.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

/**
 * Makes parent hold children, reusing what it holds, so that an update loses no focus, selection
 * or click. An element with a data-key is only ever reused for the same key.
 * @param {HTMLElement} parent
 * @param {(Child | Child[])[]} children
 */
export function show(parent, ...children) {
  reconcile(parent, h("div", {}, ...children));
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${(node instanceof HTMLElement && node.dataset.key) || ""}`;

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function reconcile(old, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of [...old.childNodes].reverse()) {
    const alike = spare.get(identity(node));
    if (alike) alike.push(node);
    else spare.set(identity(node), [node]);
  }
  const nodes = [...fresh.childNodes].map((node) => update(spare.get(identity(node))?.pop(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else old.insertBefore(node, next);
  }
}

/**
 * @param {ChildNode | undefined} old
 * @param {ChildNode} fresh
 */
function update(old, fresh) {
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) {
    for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) === value) continue;
      if (name === "style") old.style.cssText = value; // the policy refuses it as an attribute
      else old.setAttribute(name, value);
    }
    old.onclick = fresh.onclick;
    reconcile(old, fresh);
  } else if (old && old.nodeValue !== fresh.nodeValue) {
    old.nodeValue = fresh.nodeValue;
  }
  return old ?? fresh;
}
