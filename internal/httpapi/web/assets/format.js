// Numbers and times in words.

const numbers = new Intl.NumberFormat("en");
const clocks = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit" });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {number} n */
export const number = (n) => numbers.format(n);

/**
 * @param {number} n
 * @param {string} noun one whose plural takes an s
 */
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * @param {number} n
 * @param {string | undefined} unit
 */
export const amount = (n, unit) => (unit ? `${number(n)} ${unit}` : number(n));

/**
 * Rounds a share, but never to none or all unless it is so.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  if (part <= 0) return "0%";
  return part >= whole ? "100%" : `${Math.min(99, Math.max(1, Math.round((100 * part) / whole)))}%`;
}

/**
 * Writes a rate to three digits, or to as many more as tell it from the one that it is judged by.
 * @param {number} share from 0 to 1
 * @param {number} [beside]
 */
export function rate(share, beside = share) {
  /** @type {(n: number, digits: number) => string} */
  const write = (n, digits) => n.toLocaleString("en", { style: "percent", maximumSignificantDigits: digits });
  let digits = 3;
  while (digits < 12 && share !== beside && write(share, digits) === write(beside, digits)) digits++;
  return write(share, digits);
}

/**
 * @param {Profile} amounts
 * @param {Units} [units]
 */
export const profile = (amounts, units) => Object.entries(amounts).map(([type, n]) => `${type} ${amount(n, units?.get(type))}`).join(" · ");

/** @param {string} text as the service words it */
export const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
  return plural(Math.round(minutes / 1440), "day");
}

/**
 * @param {number} time in Unix seconds, as is now
 * @param {number} now
 */
export function relative(time, now) {
  if (Math.abs(time - now) < 2) return "now";
  return time > now ? `in ${duration(time - now)}` : `${duration(now - time)} ago`;
}

/** @param {number} time */
export const clock = (time) => clocks.format(time * 1000);

/** @param {number} time which may lie beyond the last that a Date can hold */
export const date = (time) => (time <= 8.64e12 ? dates.format(time * 1000) : `${time} (Unix time)`);
