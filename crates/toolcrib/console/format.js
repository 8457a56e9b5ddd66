// Numbers, times and words as the pages show them.

import { h } from "./dom.js";

const dayFormat = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
const timeFormat = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
/** Less white space, and the one selector that gives an emoji its colour. */
const UNSEEN = /((?![\t\r\n]|(?<=\p{Extended_Pictographic})\uFE0F)[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}])/u;

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/**
 * @param {number} value
 * @param {string} noun
 */
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;

/** @param {number} fraction */
export function percent(fraction) {
  const isExtreme = fraction < 0.01 || fraction > 0.99;
  return fraction.toLocaleString("en", { style: "percent", maximumFractionDigits: isExtreme ? 2 : 1 });
}

/** @param {number} ms */
export const duration = (ms) =>
  ms < 1 ? "under 1 ms" : ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;

/** @param {string} start */
export const day = (start) => dayFormat.format(new Date(start));

/** @param {string | number} at It is shown in the browser's time zone. */
export const time = (at) => h("time", { datetime: new Date(at).toISOString() }, timeFormat.format(new Date(at)));

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {unknown} error An `Error` or a string. */
export const sentence = (error) =>
  capital(error instanceof Error ? error.message : String(error))
    .replace(/^Toolcrib/, "toolcrib")
    .replace(/[^.?]$/, "$&.");

/**
 * Text from an upstream, with a mark for each character that a model reads and a person would not see.
 * @param {string} text
 */
export function revealed(text) {
  return text.split(UNSEEN).map((part, place) => {
    if (place % 2 === 0) return part;
    const code = (part.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
    return h("span", { class: "unseen", title: "An invisible character" }, `U+${code}`);
  });
}
