// A bar for each day, with the share of it that went wrong.

import { h, svg } from "./dom.js";
import { day, number } from "./format.js";

/** @import { Day } from "./types.js" */
/** @typedef {[measure: Exclude<keyof Day, "day">, label: string]} Series */

const [TOP, PLOT, HEIGHT] = [8, 170, 202];
const axisFormat = new Intl.NumberFormat("en", { notation: "compact" });

/** @param {number} most The step is the least round number of which four reach it. */
function stepFor(most) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, most / 4)));
  return ([1, 2, 5].find((factor) => factor * magnitude * 4 >= most) ?? 10) * magnitude;
}

/**
 * Widths are percentages and there is no viewBox, so the chart fits any screen and its text keeps its size.
 * @param {Day[]} days
 * @param {Series} whole
 * @param {Series} part
 */
export function chart(days, [whole, wholeLabel], [part, partLabel]) {
  const most = Math.max(...days.map((use) => use[whole]));
  const step = stepFor(most);
  const steps = most ? Math.ceil(most / step) : 4;
  const heightOf = (/** @type {number} */ value) => (value / (step * steps)) * PLOT;
  const across = (/** @type {number} */ place) => `${(place / days.length) * 100}%`;

  const grid = Array.from({ length: steps + 1 }, (_, line) => {
    const y = Math.round(TOP + PLOT - heightOf(line * step)) + 0.5;
    const label = svg("text", { x: -8, y: y + 4, "text-anchor": "end" }, axisFormat.format(line * step));
    return svg("g", {}, svg("line", { x1: 0, x2: "100%", y1: y, y2: y }), (most > 0 || line === 0) && label);
  });
  const bars = days.map((use, place) => {
    /** @type {(value: number, kind: string) => false | SVGElement} */
    const column = (value, kind) => {
      const height = Math.max(kind === "whole" ? 3 : 1, heightOf(value));
      const shape = { x: across(place + 0.15), width: across(0.7), y: TOP + PLOT - height, height, rx: 1 };
      return value > 0 && svg("rect", { class: kind, ...shape });
    };
    const isLast = place === days.length - 1;
    const at = { x: across(place + (isLast ? 1 : 0.5)), y: HEIGHT - 4, "text-anchor": isLast ? "end" : "middle" };
    return svg(
      "g",
      {},
      svg("title", {}, `${day(use.day)}\n${wholeLabel}: ${number(use[whole])}\n${partLabel}: ${number(use[part])}`),
      svg("rect", { class: "lane", x: across(place), width: across(1), y: TOP, height: PLOT }),
      column(use[whole], "whole"),
      column(use[part], "part"),
      (days.length - 1 - place) % 7 === 0 && svg("text", at, day(use.day)),
    );
  });
  const nothing = { class: "nothing", x: "50%", y: TOP + PLOT * 0.4, "text-anchor": "middle" };
  const description = `${wholeLabel} and ${partLabel.toLowerCase()} each day. The table below has the figures.`;
  return h(
    "figure",
    { class: "chart card" },
    h(
      "figcaption",
      {},
      h("h2", {}, `${wholeLabel} per day`),
      h("span", { class: "key whole" }, wholeLabel),
      h("span", { class: "key part" }, partLabel),
    ),
    svg(
      "svg",
      { height: HEIGHT, role: "img", "aria-label": description },
      grid,
      bars,
      most === 0 && svg("text", nothing, `No ${wholeLabel.toLowerCase()} in the last ${days.length} days`),
    ),
  );
}
