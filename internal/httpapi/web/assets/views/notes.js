// Which lines of a jobspec a refusal is about.

import { Refused } from "../client.js";
import { amount } from "../format.js";

/**
 * Returns the line of a field such as "attributes.system.queue", or 0.
 * @param {string} jobspec
 * @param {string} field
 * @param {string} [value] a word that the last key must have
 */
function lineOf(jobspec, field, value) {
  const text = jobspec.replaceAll(/(^|\s)#.*/g, "$1");
  const patterns = field.split(".").map((key) => `(?<![\\w-])${key}["']?\\s*:`);
  if (value) patterns[patterns.length - 1] += `\\s*["']?${value}(?![\\w-])`;
  let at = 0;
  for (const pattern of patterns) {
    const offset = text.slice(at).search(new RegExp(pattern));
    if (offset < 0) return 0;
    at += offset;
  }
  return text.slice(0, at).split("\n").length;
}

/**
 * Returns the line that a refusal's words point to, or 0. The service gives no number for attributes and limits.
 * @param {string} detail
 * @param {string} jobspec
 */
function lineBlamed(detail, jobspec) {
  const [, number, field] = /^jobspec:(?:(\d+):| (attributes[\w.-]*):)/.exec(detail) ?? [];
  if (number) return Number(number);
  if (field) return lineOf(jobspec, field);
  if (detail.startsWith("the job would last ")) return lineOf(jobspec, "attributes.system.duration");
  if (/^owner ".*" may not use queue /.test(detail)) return lineOf(jobspec, "attributes.system.queue");
  const [, type] = /^the (?:job (?:alone )?needs \d+ of|quota of owner ".*" for) "([\w-]+)"/.exec(detail) ?? [];
  // A whole node brings cores that no line names.
  return type ? lineOf(jobspec, "resources.type", type) || lineOf(jobspec, "resources") : 0;
}

/**
 * Returns what a refusal says of each line.
 * @param {unknown} error
 * @param {string} jobspec
 * @param {Units} units
 */
export function notesOf(error, jobspec, units) {
  if (!(error instanceof Refused)) return [];
  const { code, detail, shortfalls = [] } = error.problem;
  const blamed = lineBlamed(detail, jobspec);
  if (blamed) return [{ line: blamed, short: code.replaceAll("_", " ") }];
  return shortfalls.filter(({ line }) => line > 0).map(({ line, type, needed, offered }) =>
    ({ line, short: needed > offered ? `needs ${amount(needed, units.get(type))}, ${amount(offered, units.get(type))} on offer` : "cannot be met" }));
}
